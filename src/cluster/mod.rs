//! The one door through which the rules learn anything about a cluster.

mod inquiry;

use serde::Deserialize;

pub(crate) use self::inquiry::{Answer, Inquiry, List, Unanswered};
pub use self::inquiry::{MAX_LOOKUPS, MAX_REVIEWS, Question};
use crate::json::or_default;

/// Answers the rules' questions. An `Err` means "could not ask", and is never read as yes or no.
///
/// The future of [`evaluate`](crate::policy::evaluate) is `Send` if the cluster is `Sync` and its futures
/// are `Send`. They need not be: JavaScript's cannot.
#[allow(async_fn_in_trait)]
pub trait Cluster {
    /// Whether `user` may do `access`.
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError>;

    /// One object as JSON, or `None` if it does not exist.
    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError>;

    /// A JSON object whose `items` are all the objects of a kind.
    async fn list(&self, query: &Query<'_>) -> Result<String, HostError>;

    /// The kinds that an API group serves in `version`, or in any version if that is `None`.
    /// A host without API discovery answers `None`, and kinds are then looked up in CRDs.
    /// With `fresh`, the answer must not come from a cache.
    async fn discover(
        &self,
        _group: &str,
        _version: Option<&str>,
        _fresh: bool,
    ) -> Option<Result<Vec<DiscoveredKind>, HostError>> {
        None
    }

    /// Whether each distinct list starts a watch that is never closed, and may never return, as in Kubewarden.
    /// The rules then prefer gets, and list across all namespaces.
    fn lists_are_costly(&self) -> bool {
        false
    }
}

/// A kind, as API discovery lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiscoveredKind {
    pub kind: String,
    pub resource: String,
    pub namespaced: bool,
}

/// The result of a future that never waits, as with a [`Cluster`] that answers synchronously.
/// `None` if it does wait.
pub fn poll_once<F: Future>(future: F) -> Option<F::Output> {
    use std::task::{Context, Poll, Waker};
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

/// Whom an access review is about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct User {
    #[serde(rename = "username", deserialize_with = "or_default")]
    pub name: String,
    /// All of the user's groups, implicit ones included.
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<String>,
}

impl User {
    /// A user with the groups that authentication gives everyone of that name.
    pub fn with_implicit_groups(name: &str) -> Self {
        let state = if name == "system:anonymous" { "unauthenticated" } else { "authenticated" };
        let mut groups = vec![format!("system:{state}")];
        let account = name.strip_prefix("system:serviceaccount:");
        if let Some((namespace, _)) = account.and_then(|account| account.split_once(':')) {
            groups.push("system:serviceaccounts".into());
            groups.push(format!("system:serviceaccounts:{namespace}"));
        }
        Self { name: name.into(), groups }
    }
}

/// The resource attributes of an access review. As in Kubernetes, empty means none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Access {
    pub verb: String,
    pub group: String,
    pub version: String,
    pub resource: String,
    pub subresource: String,
    /// Empty for a cluster-wide question.
    pub namespace: String,
    /// Empty for a question about every object.
    pub name: String,
}

impl Access {
    /// `resource` or `resource/subresource`, as an RBAC rule spells it.
    pub fn rbac_resource(&self) -> String {
        match self.subresource.as_str() {
            "" => self.resource.clone(),
            subresource => format!("{}/{subresource}", self.resource),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Query<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    /// `None` for a cluster-scoped kind, and for a list across all namespaces.
    pub namespace: Option<&'a str>,
    /// The dotted paths that will be read. A host may drop all else.
    pub fields: &'static [&'static str],
    /// Whether a get must bypass any cache.
    pub fresh: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostError {
    /// The policy may not use this host capability.
    CapabilityNotGranted,
    /// The host does not let the policy read this kind.
    KindNotGranted,
    /// The API server refused the host's own account.
    Forbidden,
    Unsupported,
    NotConnected,
    KindNotServed,
    /// The name holds characters that would change the host's URL, so it was not sent.
    UnsafeName,
    UnreadableReply,
    /// Anything else, in the host's words.
    Failed(String),
}

impl HostError {
    /// Whether the installation withholds the call, so that asking again would not help.
    pub fn is_not_granted(&self) -> bool {
        matches!(self, Self::CapabilityNotGranted | Self::KindNotGranted | Self::Forbidden)
    }
}

/// Reads the JSON `status` of a SubjectAccessReview. An authorizer that failed has not said no.
pub fn read_review_status(json: &[u8]) -> Result<bool, HostError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Status {
        allowed: bool,
        denied: Option<bool>,
        evaluation_error: Option<String>,
    }

    let text = std::str::from_utf8(json).map_err(|_| HostError::UnreadableReply)?;
    let status: Status = read_reply(text)?;
    match status.evaluation_error {
        Some(error) if !error.is_empty() && !status.allowed && status.denied != Some(true) => {
            Err(HostError::Failed(error))
        }
        _ => Ok(status.allowed),
    }
}

/// Parses a reply. The parser's message is dropped, because it quotes the object.
pub(crate) fn read_reply<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, HostError> {
    let reply = serde_json::from_str::<crate::json::Map<T>>(json);
    reply.map(|map| map.0).map_err(|_| HostError::UnreadableReply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_has_three_values() {
        let read = |json: &str| read_review_status(json.as_bytes());
        assert_eq!(read(r#"{"allowed":true,"evaluationError":"x"}"#), Ok(true));
        assert_eq!(read(r#"{"allowed":false,"evaluationError":""}"#), Ok(false));
        assert_eq!(read(r#"{"allowed":false,"denied":true,"evaluationError":"x"}"#), Ok(false));
        let failed = Err(HostError::Failed("x".into()));
        assert_eq!(read(r#"{"allowed":false,"evaluationError":"x"}"#), failed);
        for unreadable in ["{}", "[true,null,null]", "", r#"{"allowed":"yes"}"#] {
            assert_eq!(read(unreadable), Err(HostError::UnreadableReply));
        }
    }

    #[test]
    fn a_service_account_is_in_its_namespace_group() {
        assert_eq!(
            User::with_implicit_groups("system:serviceaccount:db:operator").groups,
            ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:db"]
        );
    }
}
