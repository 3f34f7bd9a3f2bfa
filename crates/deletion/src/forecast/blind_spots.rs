//! Where a deletion goes on, and the snapshot does not let a forecast follow.

use std::collections::BTreeSet;

use ownerrefs_model::{
    kinds::names::PVC,
    report::ObjectName,
    snapshot::{Object, details::Details, inventory::Pruner},
    words::{owner_in_words, some_of},
};

use super::{Fate, Forecast, Forecaster, Keeper, pruning};

impl Forecaster<'_> {
    /// Each is a reason why the forecast may be wrong.
    pub fn blind_spots(&self, forecast: &Forecast) -> Vec<String> {
        let deleted = || forecast.deleted().map(|index| &self.graph.objects[index]);
        let mut spots: Vec<_> = deleted().filter_map(|object| self.unknown_reach(object)).collect();
        let lacking = deleted().filter(|object| self.lacks_claims_of(object));
        let lacking = some_of(lacking.map(|object| object.name().to_string()));
        if !lacking.is_empty() {
            spots.push(format!(
                "the files lack the PersistentVolumeClaims of {lacking}, which may go too; \
                 `kubectl get all` leaves them out, so add `pvc,pv`"
            ));
        }
        let unknown = forecast.fates().filter_map(|(_, fate)| match fate {
            Fate::Kept(Keeper::Unknown(reference)) => Some(owner_in_words(reference)),
            _ => None,
        });
        let unknown = some_of(unknown.collect::<BTreeSet<_>>());
        if !unknown.is_empty() {
            spots.push(format!("cannot tell whether these other owners exist: {unknown}"));
        }
        spots
    }

    fn unknown_reach(&self, object: &Object) -> Option<String> {
        Pruner::of(object)?;
        let graph = self.graph;
        let why = match &object.details {
            Details::Inventory(Ok(entries)) => {
                let unseen = entries.iter().filter(|it| {
                    let kind = (&*it.group, &*it.kind);
                    let is_gone = graph.is_live
                        && (graph.coverage.has(kind, &it.namespace)
                            || graph.kinds.find(kind).is_none());
                    !is_gone && pruning::find(graph, it).is_none()
                });
                let names = unseen.map(|it| ObjectName::new("", &it.kind, &it.namespace, &it.name));
                let names =
                    Some(some_of(names.map(|it| it.to_string()))).filter(|it| !it.is_empty())?;
                format!("these were not read: {names}")
            }
            Details::Inventory(Err(why)) => (*why).into(),
            _ => "its status could not be read".into(),
        };
        Some(format!("the controller of {} would delete objects with it, and {why}", object.name()))
    }

    /// Whether a pod or a StatefulSet names PVCs that the files do not hold.
    pub(super) fn lacks_claims_of(&self, object: &Object) -> bool {
        let graph = self.graph;
        let stems = || {
            let claims = graph.objects.iter().filter(|it| it.is(PVC));
            claims
                .filter_map(|it| Some((&*it.namespace, it.metadata.name.rsplit_once('-')?.0)))
                .collect()
        };
        match &object.details {
            _ if graph.is_live => false,
            Details::Pod(pod) => {
                pod.claim_names().any(|name| graph.find(PVC, &object.namespace, &name).is_none())
            }
            Details::StatefulSet { claim_templates, .. } => {
                claim_templates.iter().any(|template| {
                    let stem = format!("{}-{}", template.name, object.metadata.name);
                    !self.claim_stems.get_or_init(stems).contains(&(&*object.namespace, &*stem))
                })
            }
            _ => false,
        }
    }
}
