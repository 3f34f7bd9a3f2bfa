//! Data that a deletion destroys although its own object stays, or has a policy that keeps it.

use std::collections::{HashMap, HashSet};

use ownerrefs_model::{
    kinds::names::{GROUP_SNAPSHOT, GROUP_SNAPSHOT_CONTENT, PVC, SNAPSHOT},
    report::ObjectName,
    snapshot::{Object, cloud, details::Details, inventory::Pruner},
};

use super::{
    Forecast, Forecaster,
    loss::{Loss, Outlook, What},
    storage::Storage,
};
use crate::finalizers;

/// How many owners may lie between an object and the data that its deletion reaches in these ways.
const MAX_GENERATIONS: usize = 6;
/// The kinds of cloud resource that hold others, which need no owner reference to say so.
const CLOUD_CONTAINERS: [&str; 3] = ["Folder", "Project", "ResourceGroup"];

fn is_custom(object: &Object) -> bool {
    object.group().contains('.') && !object.group().ends_with(".k8s.io")
}

impl<'a> Forecaster<'a> {
    pub(super) fn side_effects(&self, forecast: &Forecast, direct: &[Loss]) -> Vec<Loss> {
        let (mut losses, mut taken, mut cleaned) = (Vec::new(), HashSet::new(), HashSet::new());
        for parent in direct.iter().filter(|it| it.is_data()) {
            losses.extend(self.members(parent, &mut taken).into_iter().map(|member| {
                let outcome = format!(
                    "would lose its data with {}, whatever its own policy",
                    self.name(parent.index)
                );
                let loss = Loss::new(member, What::Other, parent.outlook, outcome);
                Loss { needs_operator: parent.needs_operator, ..loss }
            }));
        }
        let cloud_resources =
            || direct.iter().filter(|it| matches!(it.what, What::CloudResource(_)));
        let is_container =
            |it: &&Loss| CLOUD_CONTAINERS.contains(&&*self.graph.objects[it.index].kind);
        if let Some(container) = cloud_resources().filter(|it| it.is_data()).find(is_container) {
            let outcome = format!(
                "would lose its cloud resource if that lies in {}",
                self.name(container.index)
            );
            let others = cloud_resources()
                .map(|it| Loss::new(it.index, What::Other, Outlook::MayBeLost, outcome.clone()));
            losses.extend(others);
        }
        for index in forecast.deleted().filter(|it| is_custom(&self.graph.objects[*it])) {
            let of_operator = self.as_disk(index, forecast).into_iter().chain(self.clean_up(
                index,
                forecast,
                &mut cleaned,
            ));
            losses.extend(of_operator.map(|loss| Loss { needs_operator: true, ..loss }));
        }
        losses
    }

    fn name(&self, index: usize) -> ObjectName {
        self.graph.objects[index].name()
    }

    /// The objects below `top` that are not yet `seen`.
    fn descendants(&self, top: usize, seen: &mut HashSet<usize>) -> Vec<usize> {
        let (mut all, mut generation) = (Vec::new(), vec![top]);
        for _ in 0..MAX_GENERATIONS {
            let dependents = generation.iter().flat_map(|it| self.graph.dependents(*it));
            generation = dependents.map(|it| it.0).filter(|it| seen.insert(*it)).collect();
            all.extend(&generation);
        }
        all
    }

    /// The snapshots of a group snapshot, or the cloud resources inside a cloud resource.
    fn members(&self, parent: &Loss, seen: &mut HashSet<usize>) -> Vec<usize> {
        let (graph, object) = (self.graph, &self.graph.objects[parent.index]);
        let is_member = |it: &usize| match parent.what {
            What::CloudResource(_) => cloud::is_resource(&graph.objects[*it]),
            _ => graph.objects[*it].is(SNAPSHOT),
        };
        let top = match parent.what {
            _ if object.is(GROUP_SNAPSHOT_CONTENT) => {
                graph.linked(parent.index, GROUP_SNAPSHOT).next()
            }
            What::CloudResource(_) => Some(parent.index),
            _ => object.is(GROUP_SNAPSHOT).then_some(parent.index),
        };
        let below = top
            .map(|top| self.descendants(top, seen).into_iter().chain(graph.users(top, SNAPSHOT)));
        below.into_iter().flatten().filter(is_member).collect()
    }

    /// A storage system, such as Longhorn, keeps an object of its own for each disk, which the volume's handle names.
    fn as_disk(&self, index: usize, forecast: &Forecast) -> Vec<Loss> {
        let (graph, object) = (self.graph, &self.graph.objects[index]);
        let handles = self.handles.get_or_init(|| {
            let volumes =
                graph.objects.iter().enumerate().filter_map(|(index, it)| match &it.details {
                    Details::Storage { handle, .. } => {
                        Some((handle.rsplit('/').next().filter(|it| !it.is_empty())?, index))
                    }
                    _ => None,
                });
            HashMap::from_iter(volumes)
        });
        let volume = [&object.metadata.name, &object.metadata.uid]
            .into_iter()
            .find_map(|it| handles.get(it.as_str()));
        let Some(&volume) = volume else { return Vec::new() };
        let claim =
            graph.objects[volume].links.iter().find(|it| [PVC, SNAPSHOT].contains(&it.kind));
        let of_claim = claim.map(|it| {
            format!(
                " of {}",
                ObjectName::new(
                    "",
                    it.kind.1,
                    it.namespace.as_deref().unwrap_or_default(),
                    &it.name
                )
            )
        });
        let outcome = format!(
            "would be deleted, and seems to be the disk behind {}{}, whose handle names it",
            self.name(volume),
            of_claim.unwrap_or_default()
        );
        // A claim that is deleted too must not be called kept for its reclaim policy.
        let claim = claim
            .and_then(|it| graph.follow(&graph.objects[volume], it))
            .filter(|it| forecast.is_deleted(*it));
        let with_claim =
            claim.map(|it| (it, format!("would lose its data if {} is its disk", object.name())));
        let each = [(index, outcome)].into_iter().chain(with_claim);
        each.map(|(index, outcome)| Loss::new(index, What::Other, Outlook::MayBeLost, outcome))
            .collect()
    }

    /// An operator's clean-up can delete claims by name, which only a lock stops.
    fn clean_up(&self, index: usize, forecast: &Forecast, seen: &mut HashSet<usize>) -> Vec<Loss> {
        let (graph, object) = (self.graph, &self.graph.objects[index]);
        let finalizer = finalizers::of(object).into_iter().find(|it| it.known.is_none());
        let Some(finalizer) = finalizer.filter(|_| Pruner::of(object).is_none()) else {
            return Vec::new();
        };
        let claims = self.descendants(index, seen).into_iter().flat_map(|it| {
            let of_set = self.claims_by_template(&graph.objects[it]).flatten().copied();
            of_set.chain(graph.objects[it].is(PVC).then_some(it))
        });
        let at_risk = claims
            .filter(|it| !forecast.is_deleted(*it) && !self.guard.refuses(&graph.objects[*it]));
        let losses = at_risk
            .filter_map(|claim| self.stored_data(claim, Storage::of(&graph.objects[claim])?));
        let outcome = format!(
            "belongs to {}, whose operator may delete claims in its clean-up for the finalizer {}",
            object.name(),
            finalizer.quoted()
        );
        losses
            .filter(Loss::is_data)
            .map(|it| Loss { outlook: Outlook::MayBeLost, outcome: outcome.clone(), ..it })
            .collect()
    }
}
