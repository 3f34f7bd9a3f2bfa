//! What is lost with each deleted object. Data counts as kept only where the snapshot proves that it stays.

use std::collections::HashMap;

use owner_references_policy::text::printable;
use ownerrefs_model::{
    kinds::names::SECRET,
    snapshot::{
        Details,
        annotations::TOKEN_OF,
        cloud::{self, Verdict},
    },
};

use super::{
    Forecast, Forecaster, Reason,
    loss::{Loss, Outlook, What},
    storage::{Storage, policy_of, storage_of},
};
use crate::finalizers::LOAD_BALANCER;

impl Forecaster<'_> {
    pub fn losses(&self, forecast: &Forecast) -> Vec<Loss> {
        let direct = forecast.deleted().filter_map(|index| {
            let loss = self.loss(forecast, index)?;
            let outcome = format!("would be deleted, {}", loss.outcome);
            Some(Loss { outcome, ..loss }.unless(forecast.condition(index)))
        });
        let mut losses: Vec<_> = direct.collect();
        let mut places: HashMap<_, _> = losses.iter().map(|it| it.index).zip(0..).collect();
        for loss in self.side_effects(forecast, &losses) {
            let place = *places.entry(loss.index).or_insert(losses.len());
            match losses.get_mut(place) {
                Some(known) if known.outlook < loss.outlook => *known = loss,
                Some(_) => {}
                None => losses.push(loss),
            }
        }
        losses
    }

    fn loss(&self, forecast: &Forecast, index: usize) -> Option<Loss> {
        let (graph, object, reason) = (self.graph, &self.graph[index], forecast.reason(index)?);
        if let Some(storage) = Storage::of(object) {
            let is_of_claim = reason == Reason::Reclaimed;
            return self.stored_data(index, storage).filter(|_| !is_of_claim);
        }
        // If the CRD goes only later, the object's deletion has already reached the cloud.
        let goes_with_crd =
            reason == Reason::Contained && forecast.cause(index) == graph.crd_of(object);
        if let Some(cloud::Policy { operator, verdict, keeping_patch }) =
            cloud::policy(graph, object, goes_with_crd)
        {
            let destroys = format!("and {operator} would destroy its cloud resource");
            let (outlook, outcome) = match verdict {
                Verdict::Deletes(why) => (Outlook::Lost, format!("{destroys}: {why}")),
                Verdict::MayKeep(condition) => {
                    (Outlook::MayBeLost, format!("{destroys}, unless {condition}"))
                }
                Verdict::Keeps(why) => {
                    (Outlook::Kept, format!("but {operator} keeps its cloud resource: {why}"))
                }
            };
            let loss = Loss::new(index, What::CloudResource(keeping_patch), outlook, outcome);
            return Some(Loss { needs_operator: object.is_terminating(), ..loss });
        }
        let is_load_balancer =
            matches!(&object.details, Details::Service { r#type, .. } if r#type == "LoadBalancer");
        let is_going = |it| forecast.is_deleted(it) || graph[it].is_terminating();
        let loses_namespace = || graph.namespace_of(object).is_some_and(is_going);
        let (what, outcome) = match &object.details {
            _ if is_load_balancer || object.has_finalizer(LOAD_BALANCER) => (
                What::Address,
                "and its load balancer with it: a new one gets another address, unless this one is reserved",
            ),
            Details::StatefulSet { deletes_claims, .. }
                if self.lacks_claims_of(object)
                    && (loses_namespace() || (*deletes_claims && !forecast.orphans(index))) =>
            {
                (What::Other, "and its PersistentVolumeClaims with it, which are not in the files")
            }
            _ if !object.is(SECRET) || reason == Reason::Asked => return None,
            _ if object.annotation(TOKEN_OF).is_some() => {
                (What::Secret, "and whoever holds its ServiceAccount token would be locked out")
            }
            _ => (What::Secret, "and any key or password that exists only there"),
        };
        Some(Loss::new(index, what, Outlook::LikelyLost, outcome.into()))
    }

    /// What becomes of the data once a claim, a snapshot, or the storage of either is deleted.
    pub(super) fn stored_data(&self, index: usize, storage: &'static Storage) -> Option<Loss> {
        let (graph, object, policy_name) = (self.graph, &self.graph[index], storage.policy_name);
        let has = |volume: usize| {
            let policy = printable(policy_of(graph, volume), 63);
            format!("{} has the {policy_name} {policy}", graph.name(volume))
        };
        let (outlook, outcome) = match storage_of(graph, index) {
            _ if object.is(storage.volume) => (policy_of(graph, index) == "Delete").then(|| {
                (Outlook::Lost, format!("and its data with it: it has the {policy_name} Delete"))
            })?,
            Some((volume, "Retain")) => (
                Outlook::Kept,
                format!("but its data is kept: {}, and has to be bound again by hand", has(volume)),
            ),
            Some((volume, _)) => (Outlook::Lost, format!("and its data with it: {}", has(volume))),
            None if matches!(object.details, Details::PendingClaim) => return None,
            None => (
                Outlook::LikelyLost,
                format!(
                    "and its data with it, unless its {}, which was not found, has the {policy_name} Retain",
                    storage.volume.1
                ),
            ),
        };
        Some(Loss::new(index, What::Storage(storage), outlook, outcome))
    }
}
