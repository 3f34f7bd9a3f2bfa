//! The cures that are particular to Kubewarden.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::{
    cluster::{HostError, Question},
    policy::words::{Advice, FailedCall},
};

const PARTIAL_IDENTITY: &str = "Kubewarden asks without this user's uid and extra, so an authorizer \
    that needs them may have said no by mistake: if the user has the right, add the owner's kind \
    to ownerKinds, or grant the rule in RBAC too";

pub(super) struct KubewardenAdvice<'a> {
    pub user_name: &'a str,
    pub user_uid: Option<&'a RawValue>,
    pub user_extra: Option<&'a RawValue>,
}

impl Advice for KubewardenAdvice<'_> {
    fn on_failed_call(&self, failed: &FailedCall) -> Option<String> {
        let FailedCall { question, error, call, kind, text } = failed;
        let is_review = **question == Question::Review;
        Some(match error {
            HostError::CapabilityNotGranted if is_review => {
                "the policy is not granted the host capability \
                kubernetes/can_i; grant it, or use a ClusterAdmissionPolicy"
                    .into()
            }
            HostError::CapabilityNotGranted => format!(
                "the policy is not granted the host capability to read {kind} objects; \
                 use a ClusterAdmissionPolicy"
            ),
            HostError::KindNotGranted => format!(
                "the policy may not read {kind} objects; in Kubewarden, add the kind to \
                 contextAwareResources"
            ),
            HostError::Forbidden if is_review => {
                "the policy server may not ask; let its ServiceAccount create subjectaccessreviews"
                    .into()
            }
            HostError::Forbidden => format!(
                "the policy server may not read {kind} objects; grant that to its ServiceAccount"
            ),
            HostError::Unsupported => {
                format!("the host does not support {call}; upgrade to Kubewarden 1.27 or later")
            }
            HostError::NotConnected => "the host has no cluster connection; with kwctl, pass \
                --allow-context-aware or a replay file"
                .into(),
            HostError::UnreadableReply => {
                format!("the reply to {call} is unreadable; check the host's version and log")
            }
            HostError::Failed(_) => {
                format!("{call} failed ({text}); retry, or check the policy server's log")
            }
            HostError::KindNotServed | HostError::UnsafeName => return None,
        })
    }

    fn on_refused_requester(&self) -> Option<&'static str> {
        let has_uid = self.user_uid.is_some_and(|uid| uid.get() != r#""""#);
        let extra = self.user_extra.and_then(|extra| serde_json::from_str(extra.get()).ok());
        let extra: BTreeMap<String, &RawValue> = extra.unwrap_or_default();
        // Kubernetes adds these keys to most identities, and RBAC knows its own users by name.
        let has_extra = extra.keys().any(|key| !key.starts_with("authentication.kubernetes.io/"));
        (has_extra || (has_uid && !self.user_name.starts_with("system:")))
            .then_some(PARTIAL_IDENTITY)
    }
}
