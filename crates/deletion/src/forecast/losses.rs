//! What a deletion would take that applying the manifests again does not bring back.

use owner_references_policy::text::printable;
use ownerrefs_model::{
    kinds::names::SECRET,
    report::{Finding, Id, Likelihood},
    snapshot::{Graph, annotations::TOKEN_OF, cloud, details::Details},
};
use serde_json::Value;

use super::{
    Forecast, Forecaster, Reason,
    storage::{Storage, policy_of, storage_of},
};
use crate::finalizers::LOAD_BALANCER;

pub struct Loss {
    pub index: usize,
    pub what: What,
    /// If this is only `possible`, the object goes and its data stays.
    pub likelihood: Likelihood,
    /// The words that follow "would be deleted".
    pub outcome: String,
}

pub enum What {
    Storage(&'static Storage),
    /// The PVCs of a StatefulSet, which are not in the snapshot.
    UnseenClaims,
    Secret,
    /// A cloud resource, with the merge patch that makes its operator keep the resource.
    CloudResource(Value),
    Address,
}

impl Loss {
    pub fn is_kept(&self) -> bool {
        self.likelihood == Likelihood::Possible
    }

    pub fn in_words(&self, graph: &Graph) -> String {
        format!("{} would be deleted, {}", graph.objects[self.index].name(), self.outcome)
    }

    pub fn finding(&self, graph: &Graph) -> Finding {
        let id = if matches!(self.what, What::Address) { Id::AddressLoss } else { Id::DataLoss };
        Finding::about(graph, self.index, id, self.likelihood, self.in_words(graph))
    }
}

impl Forecaster<'_> {
    pub fn losses(&self, forecast: &Forecast) -> Vec<Loss> {
        forecast.deleted().filter_map(|index| self.loss(forecast, index)).collect()
    }

    fn loss(&self, forecast: &Forecast, index: usize) -> Option<Loss> {
        let (graph, object, reason) =
            (self.graph, &self.graph.objects[index], forecast.reason(index)?);
        let loss = |what, likelihood, outcome: &str| {
            Some(Loss { index, what, likelihood, outcome: outcome.into() })
        };
        let goes = |container: Option<usize>| {
            container
                .is_some_and(|it| forecast.is_deleted(it) || graph.objects[it].is_terminating())
        };
        if let Some(storage) = Storage::of(object) {
            let (likelihood, outcome) = stored_data(graph, index, storage, reason)?;
            return loss(What::Storage(storage), likelihood, &outcome);
        }
        // If the CRD goes only later, the object's deletion has already reached the cloud.
        let goes_with_crd =
            reason == Reason::Contained && forecast.cause(index) == graph.crd_of(object);
        if let Some(cloud::Policy { operator, deletes, reason, keeping_patch }) =
            cloud::policy(graph, object, goes_with_crd)
        {
            let (likelihood, outcome) = match deletes {
                true => (
                    Likelihood::Certain,
                    format!("and {operator} would destroy its cloud resource: {reason}"),
                ),
                false => (
                    Likelihood::Possible,
                    format!("but {operator} keeps its cloud resource: {reason}"),
                ),
            };
            return loss(What::CloudResource(keeping_patch), likelihood, &outcome);
        }
        let is_load_balancer =
            matches!(&object.details, Details::Service { r#type, .. } if r#type == "LoadBalancer");
        match &object.details {
            _ if is_load_balancer || object.has_finalizer(LOAD_BALANCER) => loss(
                What::Address,
                Likelihood::Likely,
                "and its load balancer with it: a new one gets another address, unless this one is reserved",
            ),
            Details::StatefulSet { deletes_claims, .. }
                if self.lacks_claims_of(object)
                    && (goes(graph.namespace_of(object))
                        || (*deletes_claims && !forecast.orphans(index))) =>
            {
                loss(
                    What::UnseenClaims,
                    Likelihood::Likely,
                    "and its PersistentVolumeClaims with it, which are not in the files",
                )
            }
            _ if !object.is(SECRET) || reason == Reason::Asked => None,
            _ if object.annotation(TOKEN_OF).is_some() => loss(
                What::Secret,
                Likelihood::Likely,
                "and whoever holds its ServiceAccount token would be locked out",
            ),
            _ => loss(
                What::Secret,
                Likelihood::Likely,
                "and any key or password that exists only there",
            ),
        }
    }
}

fn stored_data(
    graph: &Graph,
    index: usize,
    storage: &Storage,
    reason: Reason,
) -> Option<(Likelihood, String)> {
    let (object, policy_name) = (&graph.objects[index], storage.policy_name);
    if !object.is(storage.claim) {
        let is_lost = policy_of(graph, index) == "Delete" && reason != Reason::Reclaimed;
        return is_lost.then(|| {
            (Likelihood::Certain, format!("and its data with it: it has the {policy_name} Delete"))
        });
    }
    Some(match storage_of(graph, index).map(|(it, policy)| (graph.objects[it].name(), policy)) {
        _ if matches!(object.details, Details::PendingClaim) => return None,
        Some((volume, policy @ ("Delete" | "Recycle"))) => (
            Likelihood::Certain,
            format!("and its data with it: {volume} has the {policy_name} {policy}"),
        ),
        Some((volume, policy)) => {
            let policy = printable(policy, 63);
            let kept = format!(
                "{volume} has the {policy_name} {policy}, and has to be bound again by hand"
            );
            (Likelihood::Possible, format!("but its data is kept: {kept}"))
        }
        None => {
            let unless = format!(
                "unless its {}, which was not found, has the {policy_name} Retain",
                storage.volume.1
            );
            (Likelihood::Likely, format!("and its data with it, {unless}"))
        }
    })
}
