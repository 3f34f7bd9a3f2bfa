//! What the deletion guard is keeping. Kubernetes records no Event for a refused collection.

use std::collections::BTreeSet;

use owner_references_policy::object::OwnerReference;
use ownerrefs_model::snapshot::{Graph, Object, Standing};

use crate::{finalizers::FOREGROUND, forecast::Forecaster};

/// The protected objects that the garbage collector or the namespace controller is trying to delete.
pub fn find(forecaster: &Forecaster) -> BTreeSet<usize> {
    let graph = forecaster.graph;
    let is_kept = |&index: &usize| {
        let object = &graph.objects[index];
        let references = &object.metadata.owner_references;
        let lets_go = |reference| match graph.standing(index, reference) {
            Standing::Exists(owner) => {
                graph.objects[owner].is_terminating()
                    && graph.objects[owner].has_finalizer(FOREGROUND)
            }
            _ => is_gone(graph, index, reference),
        };
        forecaster.guard.protects(object)
            && (is_in_terminating_namespace(graph, object)
                || (!references.is_empty() && references.iter().all(lets_go)))
    };
    (0..graph.objects.len()).filter(is_kept).collect()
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
    graph.namespace_of(object).is_some_and(|it| graph.objects[it].is_terminating())
}
