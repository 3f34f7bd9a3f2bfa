//! A decision of the first six rules, in words.

use super::{
    Decision, Request, Settings,
    finding::{Effect, Finding},
    request::MalformedRequest,
    settings::InvalidSettings,
};
pub use crate::policy::response::{AdmissionResponse, Refusal};
use crate::policy::{self, Advice, words::NoAdvice};

/// The first fields of [`policy::Response`], which describes them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Response {
    pub refusal: Option<Refusal>,
    pub warnings: Vec<String>,
    pub audit_annotations: Vec<(&'static str, String)>,
}

impl Response {
    /// Puts `decision` into words.
    pub fn new(request: &Request, settings: &Settings, decision: &Decision) -> Self {
        Self::with_advice(request, settings, decision, &NoAdvice)
    }

    /// Puts `decision` into words, with what a host can add to them.
    pub fn with_advice(
        request: &Request,
        settings: &Settings,
        decision: &Decision,
        advice: &dyn Advice,
    ) -> Self {
        let (request, settings, decision) = (request.into(), settings.into(), decision.into());
        Self::of(policy::Response::with_advice(&request, &settings, &decision, advice))
    }

    /// The refusal of a request that could not be read.
    pub fn malformed(error: &MalformedRequest) -> Self {
        Self::of(policy::Response::malformed(error))
    }

    /// The refusal of any request, because the settings could not be read.
    pub fn misconfigured(error: &InvalidSettings) -> Self {
        Self::of(policy::Response::misconfigured(error))
    }

    fn of(policy::Response { refusal, warnings, audit_annotations, .. }: policy::Response) -> Self {
        Self { refusal, warnings, audit_annotations }
    }
}

impl From<Response> for AdmissionResponse {
    fn from(Response { refusal, warnings, audit_annotations }: Response) -> Self {
        policy::Response { refusal, warnings, audit_annotations }.into()
    }
}

/// One finding in full, for a reader who has room for it.
pub fn describe(
    request: &Request,
    settings: &Settings,
    effect: Effect,
    finding: &Finding,
) -> String {
    policy::response::describe(&request.into(), &settings.into(), effect, &finding.into())
}
