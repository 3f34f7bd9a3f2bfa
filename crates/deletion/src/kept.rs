//! What the deletion guard is keeping. Kubernetes records no Event for a refused collection.

use std::collections::BTreeSet;

use owner_references_policy::object::OwnerReference;
use ownerrefs_model::{
    kinds::names::{PVC, STATEFUL_SET},
    snapshot::{Graph, Object, Standing, annotations::FORMER_OWNERS},
};

use crate::{finalizers::FOREGROUND, guard::Guard};

/// The label that `ownerrefs guard keep` leaves on an object that no longer needs the guard.
pub const SAVED: &str = "owner-references-policy/kept";

/// The protected objects that the garbage collector or the namespace controller is trying to delete.
pub fn find(graph: &Graph, guard: &Guard) -> BTreeSet<usize> {
    let is_kept = |&index: &usize| {
        let object = &graph[index];
        let references = object.references();
        let lets_go = |reference| match graph.standing(index, reference) {
            Standing::Exists(owner) => waits_for_dependents(&graph[owner]),
            _ => is_gone(graph, index, reference),
        };
        (guard.protects(object) || guard.is_reported(object))
            && (is_in_terminating_namespace(graph, object)
                || (!references.is_empty() && references.iter().all(lets_go)))
    };
    (0..graph.objects.len()).filter(is_kept).collect()
}

pub fn waits_for_dependents(owner: &Object) -> bool {
    owner.is_terminating() && owner.has_finalizer(FOREGROUND)
}

/// An owner is also gone if it went with its CRD, although the garbage collector can no longer tell.
pub fn is_gone(graph: &Graph, index: usize, reference: &OwnerReference) -> bool {
    match graph.standing(index, reference) {
        Standing::Gone => !graph.coverage.cleared.contains(&(index, reference.clone())),
        Standing::Unresolvable => {
            graph.kinds.mapping(&reference.api_version, &reference.kind).is_none()
                && graph.with_uid(&reference.uid).is_none()
        }
        _ => false,
    }
}

pub fn is_in_terminating_namespace(graph: &Graph, object: &Object) -> bool {
    graph.namespace_of(object).is_some_and(|it| graph[it].is_terminating())
}

/// The references that `ownerrefs guard keep` has removed.
pub fn former_owners(object: &Object) -> Vec<OwnerReference> {
    serde_json::from_str(object.annotation(FORMER_OWNERS).unwrap_or_default()).unwrap_or_default()
}

/// The StatefulSet that creates no new pod for a replica while that replica's `claim` has these `owners`.
pub fn stalled_set(graph: &Graph, claim: &Object, owners: &[OwnerReference]) -> Option<usize> {
    let mut pods =
        owners.iter().filter(|it| claim.is(PVC) && it.api_version == "v1" && it.kind == "Pod");
    let pod = pods.find(|pod| claim.metadata.name.ends_with(&format!("-{}", pod.name)))?;
    graph.find(STATEFUL_SET, &claim.namespace, pod.name.rsplit_once('-')?.0)
}
