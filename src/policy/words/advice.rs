//! What only a host can say. The rules' own words name no host.

use crate::cluster::{HostError, Question};

/// A question that the host could not answer, in words that are safe to print.
pub struct FailedCall<'a> {
    pub question: &'a Question,
    pub error: &'a HostError,
    /// `the access review` or `the look-up`.
    pub call: &'static str,
    /// The kind that a look-up reads.
    pub kind: String,
    /// The text of a [`HostError::Failed`].
    pub text: String,
}

/// A host's additions to the messages.
pub trait Advice {
    /// The cause and cure of a failed call, where this host has better words than the general ones.
    fn on_failed_call(&self, _failed: &FailedCall) -> Option<String> {
        None
    }

    /// Why a "no" about the requester may be wrong on this host, and the cure, in at most 256 bytes.
    fn on_refused_requester(&self) -> Option<&'static str> {
        None
    }
}

pub(crate) struct NoAdvice;

impl Advice for NoAdvice {}
