//! A module that admits everything unread, or, with the feature `usual`, one that checks
//! ReplicaSet owners the way that the SDK's template suggests.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kubewarden_policy_sdk::{
    accept_request,
    host_capabilities::kubernetes::{CanIRequest, ResourceAttributes, SubjectAccessReview, can_i},
    mutate_request, reject_request,
    request::ValidationRequest,
    wapc_guest::{CallResult, register_function},
};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    block_owner_deletion: Option<String>,
}

/// Registers `validate` with the host.
#[allow(unsafe_code)] // The host finds this function by name.
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
pub extern "C" fn wapc_init() {
    register_function(
        "validate",
        if cfg!(feature = "usual") { usual } else { |_| accept_request() },
    );
}

fn usual(payload: &[u8]) -> CallResult {
    let ValidationRequest::<Settings> { mut request, settings } = ValidationRequest::new(payload)?;
    let references = &request.object["metadata"]["ownerReferences"];
    if *references == request.old_object["metadata"]["ownerReferences"] {
        return accept_request();
    }
    let resource_attributes = ResourceAttributes {
        verb: "update".into(),
        group: Some("apps".into()),
        resource: "replicasets".into(),
        subresource: Some("finalizers".into()),
        namespace: Some(request.namespace),
        name: Some(OwnerReference::deserialize(&references[0])?.name),
        version: None,
    };
    let groups = Some(request.user_info.groups.into_iter().collect());
    let subject_access_review =
        SubjectAccessReview { user: request.user_info.username, groups, resource_attributes };
    if can_i(CanIRequest { subject_access_review, disable_cache: false })?.allowed {
        accept_request()
    } else if settings.block_owner_deletion.as_deref() == Some("mutate") {
        request.object["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = false.into();
        mutate_request(request.object)
    } else {
        reject_request(Some("not permitted".into()), Some(403), None, None)
    }
}
