//! What a controller deletes by its own list, such as Argo CD with an Application.

use ownerrefs_model::snapshot::{
    Graph, Object, Snapshot,
    details::{Details, Entry},
    inventory::{ARGO_CD_FINALIZER, Pruner},
};

use super::{Cascade, Fate, Keeper, Reason, Seed};
use crate::marks::Deleter;

pub fn find(snapshot: &Snapshot, Entry { group, kind, namespace, name }: &Entry) -> Option<usize> {
    // Argo CD can give a cluster-scoped object the Application's namespace.
    [namespace, ""].into_iter().find_map(|namespace| snapshot.find((group, kind), namespace, name))
}

/// The fate of each object that `object` lists.
pub fn fates(graph: &Graph, object: &Object) -> Vec<Seed<'static>> {
    let (Details::Inventory(Ok(entries)), Some(pruner)) = (&object.details, Pruner::of(object))
    else {
        return Vec::new();
    };
    let (deleter, cascade) = match pruner {
        Pruner::ArgoCdApplication
            if object.has_finalizer(&format!("{ARGO_CD_FINALIZER}/background")) =>
        {
            (Deleter::ArgoCd, Cascade::Background)
        }
        Pruner::ArgoCdApplication => (Deleter::ArgoCd, Cascade::Foreground),
        Pruner::FluxKustomization => (Deleter::Flux, Cascade::Background),
        Pruner::FluxHelmRelease => (Deleter::Helm, Cascade::Background),
        Pruner::CrossplaneClaim => (Deleter::Kubectl, Cascade::Background),
    };
    let fates = entries.iter().filter_map(|entry| find(graph, entry)).map(|index| {
        let listed = &graph.objects[index];
        let has_moved = deleter == Deleter::Flux && is_of_another_kustomization(listed, object);
        let moved = has_moved.then_some("another Kustomization has taken it over");
        let mark = deleter.mark_on(listed, false).or(moved);
        (
            index,
            mark.map_or(Fate::Deleted(cascade, Reason::Pruned), |it| Fate::Kept(Keeper::Mark(it))),
        )
    });
    fates.collect()
}

fn is_of_another_kustomization(listed: &Object, kustomization: &Object) -> bool {
    let differs = |key, own: &str| listed.label(key).is_some_and(|value| value != own);
    differs("kustomize.toolkit.fluxcd.io/name", &kustomization.metadata.name)
        || differs("kustomize.toolkit.fluxcd.io/namespace", &kustomization.namespace)
}
