//! Kubewarden's host calls as a [`Cluster`].

use std::collections::BTreeSet;

use kubewarden_policy_sdk::host_capabilities::kubernetes::{
    CanIRequest, GetResourceRequest, ListAllResourcesRequest as Everywhere,
    ListResourcesByNamespaceRequest as InNamespace, ResourceAttributes, SubjectAccessReview,
};
use serde::Serialize;

use crate::cluster::{Access, Cluster, HostError, Query, User, read_review_status};

/// Makes the call of the `kubernetes` host capability with this name and payload.
pub type HostCall<'a> = &'a dyn Fn(&str, &[u8]) -> Result<Vec<u8>, String>;

pub(super) struct Host<'a>(pub HostCall<'a>);

impl Host<'_> {
    /// `None` if the object does not exist.
    fn call(&self, name: &str, request: &impl Serialize) -> Result<Option<Vec<u8>>, HostError> {
        let payload =
            serde_json::to_vec(request).map_err(|error| HostError::Failed(error.to_string()))?;
        match self.0(name, &payload) {
            Ok(reply) => Ok(Some(reply)),
            Err(text) => classify(&text).map_or(Ok(None), Err),
        }
    }
}

impl Cluster for Host<'_> {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        let unless_empty = |text: &String| (!text.is_empty()).then(|| text.clone());
        // The host caches answers by the exact question.
        let mut groups = user.groups.clone();
        groups.sort_unstable();
        groups.dedup();
        let resource_attributes = ResourceAttributes {
            verb: access.verb.clone(),
            group: Some(access.group.clone()),
            version: unless_empty(&access.version),
            resource: access.resource.clone(),
            subresource: unless_empty(&access.subresource),
            namespace: unless_empty(&access.namespace),
            name: unless_empty(&access.name),
        };
        let (user, groups) = (user.name.clone(), Some(groups));
        let subject_access_review = SubjectAccessReview { user, groups, resource_attributes };
        let request = CanIRequest { subject_access_review, disable_cache: false };
        read_review_status(&self.call("can_i", &request)?.ok_or(HostError::UnreadableReply)?)
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let request = GetResourceRequest {
            api_version: query.api_version.into(),
            kind: query.kind.into(),
            name: name.into(),
            namespace: query.namespace.map(Into::into),
            disable_cache: query.fresh,
            field_masks: field_masks(query),
        };
        self.call("get_resource", &request)?.map(text).transpose()
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        let (api_version, kind, field_masks) =
            (query.api_version.into(), query.kind.into(), field_masks(query));
        let (label_selector, field_selector) = (None, None);
        let reply = if let Some(namespace) = query.namespace.map(Into::into) {
            let request = InNamespace {
                api_version,
                kind,
                namespace,
                label_selector,
                field_selector,
                field_masks,
            };
            self.call("list_resources_by_namespace", &request)
        } else {
            let request =
                Everywhere { api_version, kind, label_selector, field_selector, field_masks };
            self.call("list_resources_all", &request)
        };
        text(reply?.ok_or(HostError::UnreadableReply)?)
    }
}

fn field_masks(query: &Query) -> Option<BTreeSet<String>> {
    let mut masks = BTreeSet::new();
    masks.extend(query.fields.iter().map(|field| String::from(*field)));
    Some(masks)
}

fn text(reply: Vec<u8>) -> Result<String, HostError> {
    String::from_utf8(reply).map_err(|_| HostError::UnreadableReply)
}

/// The host's errors are text. `None` means that the object does not exist.
fn classify(error: &str) -> Option<HostError> {
    let error = error.trim_start_matches("Host error: ");
    let error = error.trim_start_matches("Callback evaluation failure: ");
    let failed = HostError::Failed(error.lines().next().unwrap_or_default().into());
    // The host reports a kind that is not served, and a discovery that fails, in the same words.
    let of_discovery =
        if error.contains("404") { HostError::KindNotServed } else { failed.clone() };
    let fragments = [
        ("has not been granted access to the", Some(HostError::CapabilityNotGranted)),
        ("has not been granted access to Kubernetes", Some(HostError::KindNotGranted)),
        ("unknown operation", Some(HostError::Unsupported)),
        ("was not initialized properly", Some(HostError::NotConnected)),
        ("forbidden", Some(HostError::Forbidden)),
        ("Forbidden", Some(HostError::Forbidden)),
        ("Cannot find resource", Some(HostError::KindNotServed)),
        ("error finding resource", Some(of_discovery)),
        ("Cannot find ", (!error.contains(" named ")).then(|| failed.clone())),
        ("Replay error", Some(failed.clone())),
    ];
    // An error ends with names that a requester chose, so the first fragment decides.
    let found = fragments.into_iter().filter_map(|(it, meaning)| Some((error.find(it)?, meaning)));
    found.min_by_key(|(position, _)| *position).map_or(Some(failed), |(_, meaning)| meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_fragment_decides() {
        use HostError::*;
        let of =
            |error: &str| classify(&format!("Host error: Callback evaluation failure: {error}"));
        let denied = |what| of(&format!("Policy has not been granted access to {what}."));
        assert_eq!(denied("the 'kubernetes/can_i' host capability"), Some(CapabilityNotGranted));
        assert_eq!(denied("Kubernetes v1/Pod resources"), Some(KindNotGranted));
        assert_eq!(of("unknown operation: can_i"), Some(Unsupported));
        assert_eq!(of("kube::Client was not initialized properly"), Some(NotConnected));
        assert_eq!(of("Cannot find resource v1/Mouse"), Some(KindNotServed));
        let [absent, refused] = ["ApiError: 404 page not found", "refused"]
            .map(|cause| format!("error finding resource a.io/v1 / A: {cause}"));
        assert_eq!(of(&absent), Some(KindNotServed));
        assert_eq!(of(&refused), Some(Failed(refused.clone())));
        assert_eq!(of("Cannot find v1/Pod named 'is forbidden' inside of namespace 'None'"), None);
        let forbidden = r#"ApiError: pods "p" is forbidden: User "Cannot find x named y""#;
        assert_eq!(of(forbidden), Some(Forbidden));
        assert_eq!(of("timed out\n\nStack backtrace:"), Some(Failed("timed out".into())));
    }
}
