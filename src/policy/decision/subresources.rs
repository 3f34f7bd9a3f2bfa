//! Subresources through which the API server discards changed metadata.
//!
//! It does so after mutating admission. A mutating policy that judged such a change would refuse
//! or patch a request that stores nothing of it.

use crate::{
    cluster::{Answer, Cluster, Unanswered},
    policy::{
        registry::Rule,
        request::Operation,
        rules::{Context, Field},
    },
};

/// The group, resource and name of the subresources that store neither references nor finalizers.
const DISCARDING: [[&str; 3]; 10] = [
    ["*", "*", "scale"],
    ["", "pods", "ephemeralcontainers"],
    ["", "pods", "resize"],
    ["admissionregistration.k8s.io", "validatingadmissionpolicies", "status"],
    ["apiregistration.k8s.io", "apiservices", "status"],
    ["flowcontrol.apiserver.k8s.io", "flowschemas", "status"],
    ["flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations", "status"],
    ["networking.k8s.io", "servicecidrs", "status"],
    ["resource.k8s.io", "resourceclaims", "status"],
    ["storage.k8s.io", "volumeattachments", "status"],
];
/// This one stores finalizers alone.
const POD_STATUS: [&str; 3] = ["", "pods", "status"];

impl Rule {
    /// The group, resource and name of the subresources whose updates the rule never looks at.
    pub fn ignored_subresources(self) -> Vec<[&'static str; 3]> {
        match self.definition().reads {
            Field::OwnerReferences => [&DISCARDING[..], &[POD_STATUS]].concat(),
            Field::Finalizers => DISCARDING.into(),
            Field::Spec | Field::Object => Vec::new(),
        }
    }
}

/// Which of a request's changes the API server will store.
pub(super) struct Stored {
    references: bool,
    finalizers: bool,
    /// The look-up that would have told. Without it, any objection is only a suspicion.
    pub failed_lookup: Option<Unanswered>,
}

impl Stored {
    pub fn keeps(&self, field: Field) -> bool {
        match field {
            Field::OwnerReferences => self.references,
            Field::Finalizers => self.finalizers,
            // These are read only from a request for the object itself.
            Field::Spec | Field::Object => true,
        }
    }
}

pub(super) async fn stored<C: Cluster>(context: &mut Context<'_, C>) -> Stored {
    let request = context.request;
    let is_written = |[group, resource, subresource]: [&str; 3]| {
        request.subresource == subresource && (group == "*" || request.resource.is(group, resource))
    };
    let both = match request.subresource.as_str() {
        _ if request.operation != Operation::Update => Ok(true),
        _ if is_written(POD_STATUS) => {
            return Stored { references: false, finalizers: true, failed_lookup: None };
        }
        _ if DISCARDING.into_iter().any(is_written) => Ok(false),
        "status" => status_stores(context).await,
        _ => Ok(true),
    };
    let is_stored = both != Ok(false);
    Stored { references: is_stored, finalizers: is_stored, failed_lookup: both.err() }
}

async fn status_stores<C: Cluster>(context: &mut Context<'_, C>) -> Answer<bool> {
    let written = &context.request.resource;
    let Context { kinds, inquiry, .. } = context;
    match kinds.is_custom_resource(inquiry, &written.group, &written.resource).await {
        Ok(is_custom) => Ok(!is_custom),
        // A validating policy is shown only what will be stored.
        Err(_) if !context.settings.is_mutating() => Ok(true),
        // A custom resource is far likelier than an aggregated one.
        Err(unanswered) if unanswered.is_not_granted() => Ok(false),
        Err(unanswered) => Err(unanswered),
    }
}
