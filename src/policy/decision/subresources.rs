//! Subresources through which the API server discards changed metadata.
//!
//! It does so after mutating admission. A mutating policy that judged such a change would refuse
//! or patch a request that stores nothing of it.

use crate::{
    cluster::{Cluster, Unanswered},
    policy::{
        request::Operation,
        rules::{Context, Field},
    },
};

/// Built-in resources whose `/status` stores neither references nor finalizers.
const STATUS_DISCARDS: [(&str, &str); 7] = [
    ("admissionregistration.k8s.io", "validatingadmissionpolicies"),
    ("apiregistration.k8s.io", "apiservices"),
    ("flowcontrol.apiserver.k8s.io", "flowschemas"),
    ("flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations"),
    ("networking.k8s.io", "servicecidrs"),
    ("resource.k8s.io", "resourceclaims"),
    ("storage.k8s.io", "volumeattachments"),
];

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
            // The spec is read only from a request for the object itself.
            Field::Spec => true,
        }
    }
}

pub(super) async fn stored<C: Cluster>(context: &mut Context<'_, C>) -> Stored {
    let request = context.request;
    let is_pod = request.resource.is("", "pods");
    let both = match request.subresource.as_str() {
        _ if request.operation != Operation::Update => Ok(true),
        "status" if is_pod => {
            return Stored { references: false, finalizers: true, failed_lookup: None };
        }
        "status" => status_stores(context).await,
        "resize" | "ephemeralcontainers" => Ok(!is_pod),
        "scale" => Ok(false),
        _ => Ok(true),
    };
    let is_stored = both != Ok(false);
    Stored { references: is_stored, finalizers: is_stored, failed_lookup: both.err() }
}

async fn status_stores<C: Cluster>(context: &mut Context<'_, C>) -> Result<bool, Unanswered> {
    let written = &context.request.resource;
    if STATUS_DISCARDS.iter().any(|(group, resource)| written.is(group, resource)) {
        return Ok(false);
    }
    match context
        .kinds
        .is_custom_resource(&mut context.inquiry, &written.group, &written.resource)
        .await
    {
        Ok(is_custom) => Ok(!is_custom),
        // A validating policy is shown only what will be stored.
        Err(_) if !context.settings.is_mutating() => Ok(true),
        // A custom resource is far likelier than an aggregated one.
        Err(unanswered) if unanswered.is_not_granted() => Ok(false),
        Err(unanswered) => Err(unanswered),
    }
}
