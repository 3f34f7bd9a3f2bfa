//! What a controller deletes by its own list, such as Argo CD with an Application.

use ownerrefs_model::snapshot::{
    Graph, Object,
    details::{Details, Entry},
    inventory::{Pruner, argo_cd_finalizers},
};

use super::{Cascade, Fate, Forecaster, Reason, Seed};
use crate::marks::{Deleter, Mark, sync_option};

const KEPT_BY_APPLICATION: Mark =
    Mark::MayKeep("Argo CD is 3.4 or later, which honours the Application's own Delete=false");

pub fn find(graph: &Graph, Entry { group, kind, namespace, name, .. }: &Entry) -> Option<usize> {
    // Argo CD can give a cluster-scoped object the Application's namespace.
    [namespace, ""].into_iter().find_map(|namespace| graph.find((group, kind), namespace, name))
}

/// Each object on the list of the object `index`.
pub fn listed<'a>(graph: &'a Graph, index: usize) -> impl Iterator<Item = (usize, &'a Entry)> {
    let entries = match &graph[index].details {
        Details::Inventory(Ok(entries)) => &entries[..],
        _ => &[],
    };
    entries.iter().filter_map(move |it| Some((find(graph, it).filter(|it| *it != index)?, it)))
}

impl Forecaster<'_> {
    /// The controller that deletes what the object lists, once the object is deleted.
    pub(super) fn pruner(&self, index: usize) -> Option<Pruner> {
        let object = &self.graph[index];
        Pruner::of(object).filter(|pruner| {
            *pruner != Pruner::ArgoCdApplication
                || argo_cd_finalizers(object).next().is_some()
                || self.from_console.contains_key(&index)
        })
    }

    /// The fate of each object that the object `index` lists.
    pub(super) fn pruned_with(&self, index: usize) -> Vec<Seed<'static>> {
        let (graph, object) = (self.graph, &self.graph[index]);
        let is_background =
            argo_cd_finalizers(object).next().is_some_and(|it| it.1.ends_with("/background"));
        let (deleter, cascade) = match self.pruner(index) {
            None => return Vec::new(),
            Some(Pruner::ArgoCdApplication) if !is_background => {
                (Deleter::ArgoCd, Cascade::Foreground)
            }
            Some(Pruner::ArgoCdApplication) => (Deleter::ArgoCd, Cascade::Background),
            Some(Pruner::FluxKustomization) => (Deleter::Flux, Cascade::Background),
            Some(Pruner::FluxHelmRelease) => (Deleter::Helm, Cascade::Background),
            Some(Pruner::CrossplaneClaim) => (Deleter::Kubectl, Cascade::Background),
        };
        let of_console = self.from_console.get(&index).copied().flatten();
        let fates = listed(graph, index).map(|(index, entry)| {
            let listed = &graph[index];
            let has_moved = deleter == Deleter::Flux && is_of_another_kustomization(listed, object);
            let inherits = entry.is_kept_by_default && sync_option(listed, "Delete=").is_none();
            let mark = (has_moved
                .then_some(Mark::Keeps("another Kustomization has taken it over")))
            .or(deleter.mark_on(listed, None, false))
            .or(inherits.then_some(KEPT_BY_APPLICATION))
            .or(of_console);
            (index, Fate::under(mark, cascade, Reason::Pruned))
        });
        fates.collect()
    }
}

fn is_of_another_kustomization(listed: &Object, kustomization: &Object) -> bool {
    let differs = |key, own: &str| listed.label(key).is_some_and(|value| value != own);
    differs("kustomize.toolkit.fluxcd.io/name", &kustomization.metadata.name)
        || differs("kustomize.toolkit.fluxcd.io/namespace", &kustomization.namespace)
}
