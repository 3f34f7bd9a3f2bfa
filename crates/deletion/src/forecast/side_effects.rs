//! Data that a deletion destroys although its own object stays, or has a policy that keeps it.

use std::collections::HashSet;

use owner_references_policy::object::Metadata;
use ownerrefs_model::{
    kinds::names::{GROUP_SNAPSHOT, GROUP_SNAPSHOT_CONTENT, PVC, SNAPSHOT},
    report::ObjectName,
    snapshot::{Details, Object, Pruner, cloud},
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
            let name = self.graph.name(parent.index);
            losses.extend(self.members(parent, &mut taken).into_iter().map(|member| {
                let outcome = format!("would lose its data with {name}, whatever its own policy");
                let loss = Loss::new(member, What::Other, parent.outlook, outcome);
                Loss { needs_operator: parent.needs_operator, ..loss }
            }));
        }
        let cloud_resources =
            || direct.iter().filter(|it| matches!(it.what, What::CloudResource(_)));
        let is_container = |it: &&Loss| CLOUD_CONTAINERS.contains(&&*self.graph[it.index].kind);
        if let Some(container) = cloud_resources().filter(|it| it.is_data()).find(is_container) {
            let name = self.graph.name(container.index);
            let outcome = format!("would lose its cloud resource if that lies in {name}");
            losses.extend(cloud_resources().map(|it| Loss::possible(it.index, outcome.clone())));
        }
        for index in forecast.deleted().filter(|it| is_custom(&self.graph[*it])) {
            let clean_up = self.clean_up(index, forecast, &mut cleaned);
            let of_operator = self.as_disk(index, forecast).into_iter().chain(clean_up);
            losses.extend(of_operator.map(|loss| Loss { needs_operator: true, ..loss }));
        }
        losses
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
        let (graph, object) = (self.graph, &self.graph[parent.index]);
        let is_member = |it: &usize| match parent.what {
            What::CloudResource(_) => cloud::is_resource(&graph[*it]),
            _ => graph[*it].is(SNAPSHOT),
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
        let (graph, Metadata { name, uid, .. }) = (self.graph, &self.graph[index].metadata);
        let handle_of = |(index, volume): (usize, &'a Object)| {
            let Details::Storage { handle, .. } = &volume.details else { return None };
            Some((handle.rsplit('/').next().filter(|it| !it.is_empty())?, index))
        };
        let handles =
            self.cache.handles.get_or_init(|| graph.all().filter_map(handle_of).collect());
        let Some(&volume) = handles.get(&**name).or(handles.get(&**uid)) else { return Vec::new() };
        let claim = graph[volume].links.iter().find(|it| [PVC, SNAPSHOT].contains(&it.kind));
        let of_claim = claim.map(|it| {
            let namespace = it.namespace.as_deref().unwrap_or_default();
            format!(" of {}", ObjectName::new("", it.kind.1, namespace, &it.name))
        });
        let disk =
            format!("the disk behind {}{}", graph.name(volume), of_claim.unwrap_or_default());
        let outcome = format!("would be deleted, and seems to be {disk}, whose handle names it");
        // A claim that is deleted too must not be called kept for its reclaim policy.
        let claim = claim.and_then(|it| graph.follow(&graph[volume], it));
        let of_claim = format!("would lose its data if {} is its disk", graph.name(index));
        let with_claim =
            claim.filter(|it| forecast.is_deleted(*it)).map(|it| Loss::possible(it, of_claim));
        [Loss::possible(index, outcome)].into_iter().chain(with_claim).collect()
    }

    /// An operator's clean-up can delete claims by name, which only a lock stops.
    fn clean_up(&self, index: usize, forecast: &Forecast, seen: &mut HashSet<usize>) -> Vec<Loss> {
        let (graph, object) = (self.graph, &self.graph[index]);
        let finalizer = finalizers::of(object).into_iter().find(|it| it.known.is_none());
        let Some(finalizer) = finalizer.filter(|_| Pruner::of(object).is_none()) else {
            return Vec::new();
        };
        let claims = self.descendants(index, seen).into_iter().flat_map(|it| {
            let of_set = self.claims_by_template(&graph[it]).flatten().copied();
            of_set.chain(graph[it].is(PVC).then_some(it))
        });
        let at_risk =
            claims.filter(|it| !forecast.is_deleted(*it) && !self.guard.refuses(&graph[*it]));
        let losses =
            at_risk.filter_map(|claim| self.stored_data(claim, Storage::of(&graph[claim])?));
        let outcome = format!(
            "belongs to {}, whose operator may delete claims in its clean-up for the finalizer {}",
            object.name(),
            finalizer.quoted()
        );
        let possible =
            |loss| Loss { outlook: Outlook::MayBeLost, outcome: outcome.clone(), ..loss };
        losses.filter(Loss::is_data).map(possible).collect()
    }
}
