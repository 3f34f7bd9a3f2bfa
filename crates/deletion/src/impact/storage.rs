//! The storage behind a claim or a snapshot.

use ownerrefs_model::{
    kinds::names::*,
    snapshot::{Graph, details::Details},
};

/// Each kind that claims storage, the kind of that storage, and the name of the policy that deletes it.
pub const STORAGE: [(Kind, Kind, &str); 3] = [
    (PVC, PV, "reclaim policy"),
    (SNAPSHOT, SNAPSHOT_CONTENT, "deletion policy"),
    (GROUP_SNAPSHOT, GROUP_SNAPSHOT_CONTENT, "deletion policy"),
];

pub fn policy_of<'a>(graph: &Graph<'a>, storage: usize) -> &'a str {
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
