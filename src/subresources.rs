//! Subresources through which the API server discards changed metadata.
//!
//! It does so after mutating admission. A mutating policy that judged such a change would refuse
//! or patch a request that stores nothing of it.

use crate::{
    cluster::Cluster,
    finding::Rule,
    inquiry::Inquiry,
    kinds::is_custom_resource,
    request::{Operation, Request},
    settings::Mode,
};

/// Built-in resources whose `/status` stores neither references nor finalizers.
const STATUS_DISCARDS: [(&str, &str); 8] = [
    ("admissionregistration.k8s.io", "validatingadmissionpolicies"),
    ("apiextensions.k8s.io", "customresourcedefinitions"),
    ("apiregistration.k8s.io", "apiservices"),
    ("flowcontrol.apiserver.k8s.io", "flowschemas"),
    ("flowcontrol.apiserver.k8s.io", "prioritylevelconfigurations"),
    ("networking.k8s.io", "servicecidrs"),
    ("resource.k8s.io", "resourceclaims"),
    ("storage.k8s.io", "volumeattachments"),
];

/// What a request's changes to metadata come to.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub references: bool,
    pub finalizers: bool,
}

pub(crate) async fn stored<C: Cluster>(inquiry: &mut Inquiry<'_, C>, request: &Request) -> Stored {
    let is_pod = request.resource.is("", "pods");
    let both = match request.subresource.as_str() {
        _ if request.operation != Operation::Update => true,
        "status" if is_pod => return Stored { references: false, finalizers: true },
        "status" => !status_discards(inquiry, request).await,
        "resize" | "ephemeralcontainers" => !is_pod,
        "scale" => false,
        _ => true,
    };
    Stored { references: both, finalizers: both }
}

async fn status_discards<C: Cluster>(inquiry: &mut Inquiry<'_, C>, request: &Request) -> bool {
    if STATUS_DISCARDS.iter().any(|(group, resource)| request.resource.is(group, resource)) {
        return true;
    }
    // Unable to tell, go by the phase. A validating policy is shown only what will be stored;
    // a mutating one is far more likely looking at a custom resource than at an aggregated one.
    let is_mutating = inquiry.settings.mode(Rule::BlockOwnerDeletion) == Mode::Mutate;
    match is_custom_resource(inquiry, &request.resource).await {
        Ok(is_custom) => is_custom,
        Err(crate::inquiry::Unanswered::Host(_, error)) => is_mutating && error.is_not_granted(),
        Err(crate::inquiry::Unanswered::OverLimit) => false,
    }
}
