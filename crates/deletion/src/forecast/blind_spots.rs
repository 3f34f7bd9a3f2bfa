//! Where a deletion goes on, and the snapshot does not let a forecast follow.

use std::collections::{BTreeSet, HashMap};

use ownerrefs_model::{
    kinds::names::PVC,
    report::ObjectName,
    snapshot::{Details, Object},
    words::{owner_in_words, some_of},
};

use super::{Fate, Forecast, Forecaster, Keeper, pruning};

impl Forecaster<'_> {
    /// Each is a reason why the forecast may be wrong.
    pub fn blind_spots(&self, forecast: &Forecast) -> Vec<String> {
        let mut spots: Vec<_> =
            forecast.deleted().filter_map(|index| self.unknown_reach(index)).collect();
        let lacking = forecast.deleted().filter(|&it| self.lacks_claims_of(&self.graph[it]));
        let lacking = self.graph.names(lacking);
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

    fn unknown_reach(&self, index: usize) -> Option<String> {
        self.pruner(index)?;
        let (graph, object) = (self.graph, &self.graph[index]);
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
                let names = Some(some_of(names)).filter(|it| !it.is_empty())?;
                format!("these were not read: {names}")
            }
            Details::Inventory(Err(why)) => (*why).into(),
            _ => "its status could not be read".into(),
        };
        Some(format!("the controller of {} would delete objects with it, and {why}", object.name()))
    }

    /// Whether a pod or a StatefulSet names PVCs that the files do not hold.
    pub(super) fn lacks_claims_of(&self, object: &Object) -> bool {
        match &object.details {
            _ if self.graph.is_live => false,
            Details::Pod(pod) => pod
                .claim_names()
                .any(|name| self.graph.find(PVC, &object.namespace, &name).is_none()),
            _ => self.claims_by_template(object).any(<[_]>::is_empty),
        }
    }

    /// The PVCs of each of a StatefulSet's `volumeClaimTemplates`.
    pub(super) fn claims_by_template(&self, set: &Object) -> impl Iterator<Item = &[usize]> {
        let find_stems = || {
            let mut stems: HashMap<_, Vec<_>> = HashMap::new();
            for (index, claim) in self.graph.all().filter(|(_, it)| it.is(PVC)) {
                let (stem, _ordinal) = claim.metadata.name.rsplit_once('-').unwrap_or_default();
                stems.entry(format!("{}/{stem}", claim.namespace)).or_default().push(index);
            }
            stems
        };
        let templates = match &set.details {
            Details::StatefulSet { claim_templates, .. } => &claim_templates[..],
            _ => &[],
        };
        templates.iter().map(move |template| {
            let key = format!("{}/{}-{}", set.namespace, template.name, set.metadata.name);
            self.cache.claim_stems.get_or_init(find_stems).get(&key).map_or(&[][..], Vec::as_slice)
        })
    }
}
