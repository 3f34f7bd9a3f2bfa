//! What the errors of kube-rs mean.

use kube::client::AuthError;
use owner_references_policy::cluster::HostError;

pub(crate) fn code_of(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

pub(crate) fn if_found<T>(result: kube::Result<T>) -> kube::Result<Option<T>> {
    match result {
        Err(error) if code_of(&error) == Some(404) => Ok(None),
        other => other.map(Some),
    }
}

/// Whether the API server refused our own account.
pub fn is_forbidden(error: &kube::Error) -> bool {
    code_of(error) == Some(403)
}

pub fn host_error(error: kube::Error) -> HostError {
    if is_forbidden(&error) { HostError::Forbidden } else { HostError::Failed(describe(&error)) }
}

/// The server's message, or the innermost cause.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.trim().into(),
        // The parser's message may quote an object.
        kube::Error::SerdeError(_) => "the reply is unreadable".into(),
        // These would quote a helper's command line and its output, or a proxy's password.
        kube::Error::Auth(AuthError::AuthExecRun { status, .. }) => {
            format!("the kubeconfig's auth-provider failed with {status}")
        }
        kube::Error::ProxyProtocolUnsupported { .. } => {
            "the proxy's URL must start with http://, https:// or socks5://".into()
        }
        other => anyhow::Chain::new(other).last().map(ToString::to_string).unwrap_or_default(),
    }
}
