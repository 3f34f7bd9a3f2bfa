//! Subresources through which the API server discards changed metadata.
//!
//! It does so after mutating admission. A mutating policy that judged such a change would refuse
//! or patch a request that stores nothing of it.

use crate::{
    cluster::Cluster,
    finding::Rule,
    inquiry::{Inquiry, Unanswered},
    kinds::is_custom_resource,
    request::{Operation, Request},
    settings::Mode,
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

/// What a request's changes to metadata come to.
pub(crate) struct Stored {
    pub references: bool,
    pub finalizers: bool,
    /// Why it is not known whether they are stored. Any objection is then only a suspicion.
    pub doubt: Option<Unanswered>,
}

pub(crate) async fn stored<C: Cluster>(inquiry: &mut Inquiry<'_, C>, request: &Request) -> Stored {
    let is_pod = request.resource.is("", "pods");
    let both = match request.subresource.as_str() {
        _ if request.operation != Operation::Update => Ok(true),
        "status" if is_pod => return Stored { references: false, finalizers: true, doubt: None },
        "status" => status_stores(inquiry, request).await,
        "resize" | "ephemeralcontainers" => Ok(!is_pod),
        "scale" => Ok(false),
        _ => Ok(true),
    };
    let is_stored = both != Ok(false);
    Stored { references: is_stored, finalizers: is_stored, doubt: both.err() }
}

async fn status_stores<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    request: &Request,
) -> Result<bool, Unanswered> {
    if STATUS_DISCARDS.iter().any(|(group, resource)| request.resource.is(group, resource)) {
        return Ok(false);
    }
    let is_mutating = inquiry.settings.mode(Rule::BlockOwnerDeletion) == Mode::Mutate;
    match is_custom_resource(inquiry, &request.resource).await {
        Ok(is_custom) => Ok(!is_custom),
        // A validating policy is shown only what will be stored.
        Err(_) if !is_mutating => Ok(true),
        // A custom resource is far likelier than an aggregated one.
        Err(Unanswered::Host(_, error)) if error.is_not_granted() => Ok(false),
        Err(unanswered) => Err(unanswered),
    }
}
