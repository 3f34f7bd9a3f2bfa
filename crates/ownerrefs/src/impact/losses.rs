//! The stored data that a deletion would take.

use owner_references_policy::words::printable;

use super::collector::{Fate, Forecast, Reason};
use crate::{
    deletion::graph::Graph,
    inventory::{details::Details, kinds::*},
    report::{Entry, Likelihood},
};

/// Each kind that claims storage, the kind of that storage, and the name of the policy that deletes it.
const STORAGE: [(Kind, Kind, &str); 3] = [
    (PVC, PV, "reclaim policy"),
    (SNAPSHOT, SNAPSHOT_CONTENT, "deletion policy"),
    (GROUP_SNAPSHOT, GROUP_SNAPSHOT_CONTENT, "deletion policy"),
];

fn policy_of<'a>(graph: &Graph<'a>, storage: usize) -> &'a str {
    match &graph.objects[storage].details {
        Details::Storage { policy } if !policy.is_empty() => policy,
        _ => "Retain",
    }
}

/// The volume behind a PVC, or the content behind a snapshot, with its policy.
pub fn storage_of<'a>(graph: &Graph<'a>, claim: usize) -> Option<(usize, &'a str)> {
    let &(_, kind, _) = STORAGE.iter().find(|(kind, ..)| graph.objects[claim].is(*kind))?;
    let storage = graph.linked(claim, kind).chain(graph.users(claim, kind)).next()?;
    Some((storage, policy_of(graph, storage)))
}

/// Each finding with its object. One that is only `possible` loses the claim, but not the data.
pub fn find(graph: &Graph, forecast: &Forecast) -> Vec<(usize, Entry)> {
    let losses = forecast.deleted().filter_map(|index| {
        let object = &graph.objects[index];
        let &(claim, (_, storage_kind), policy_name) = STORAGE.iter().find(|it| object.is(it.0) || object.is(it.1))?;
        let (likelihood, outcome) = if matches!(object.details, Details::PendingClaim) {
            return None;
        } else if object.is(claim) {
            let storage = storage_of(graph, index).map(|(it, policy)| (graph.objects[it].name(), policy));
            match storage {
                Some((storage, policy @ ("Delete" | "Recycle"))) => {
                    (Likelihood::Certain, format!("and its data with it: {storage} has the {policy_name} {policy}"))
                }
                Some((storage, policy)) => {
                    let policy = printable(policy, 63);
                    let kept = format!("{storage} has the {policy_name} {policy}, and has to be bound again by hand");
                    (Likelihood::Possible, format!("but its data is kept: {kept}"))
                }
                None => {
                    let unless = format!("unless its {storage_kind}, which was not found, has the {policy_name} Retain");
                    (Likelihood::Likely, format!("and its data with it, {unless}"))
                }
            }
        } else if policy_of(graph, index) == "Delete"
            && !matches!(forecast.fate(index), Some(Fate::Deleted(_, Reason::Reclaimed)))
        {
            (Likelihood::Certain, format!("and its data with it: it has the {policy_name} Delete"))
        } else {
            return None;
        };
        Some((index, object.entry("dataLoss", likelihood, format!("{} would be deleted, {outcome}", object.name()))))
    });
    losses.collect()
}
