//! The stored data that a deletion would take.

use owner_references_policy::words::printable;
use ownerrefs_model::{
    report::{Finding, Id, Likelihood},
    snapshot::{Graph, details::Details},
};

use super::{
    collector::{Fate, Forecast, Reason},
    storage::{STORAGE, policy_of, storage_of},
};

/// Each finding with its object. One that is only `possible` loses the claim, but not the data.
pub fn find(graph: &Graph, forecast: &Forecast) -> Vec<(usize, Finding)> {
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
        let message = format!("{} would be deleted, {outcome}", object.name());
        Some((index, Finding::about(graph, index, Id::DataLoss, likelihood, message)))
    });
    losses.collect()
}
