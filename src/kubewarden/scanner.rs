//! Kubewarden's audit scanner posts each stored object as a CREATE with no user, and reports only the verdict.

use super::advice::KubewardenAdvice;
use crate::{
    cluster::Cluster,
    policy::{
        Request, Response, Rule, Settings, evaluate,
        finding::{Cause, Effect, Finding},
        request::Operation,
        settings::Action,
    },
};

const NO_PERMISSION_CHECKED: &str = "the request has no user, so it was judged as a stored object and no permission \
    was checked: to check a write, set userInfo.username";
/// The scanner reports a response with this status as an error, which is neither a pass nor a failure.
const COULD_NOT_CHECK: u16 = 500;

/// The API server gives every requester a name or a group, even an anonymous requester.
pub fn is_scan(request: &Request) -> bool {
    request.operation == Operation::Create
        && request.user.name.is_empty()
        && request.user.groups.is_empty()
}

/// Judges the object by the rules that need no requester, and fails it for any finding.
pub async fn judge(
    request: &Request,
    settings: &Settings,
    cluster: &impl Cluster,
    advice: &KubewardenAdvice<'_>,
) -> Response {
    let mut for_stored = settings.clone();
    for &rule in Rule::ALL.iter().filter(|rule| rule.needs_requester()) {
        for_stored.set(rule, Action::Ignore);
    }
    let mut decision = evaluate(request, &for_stored, cluster).await;
    decision.findings.iter_mut().for_each(|(effect, _)| *effect = Effect::Deny);
    let is_unchecked =
        |it: &Finding| matches!(it.cause, Cause::Unchecked(..) | Cause::TooManyQuestions(_));

    let mut response = Response::with_advice(request, settings, &decision, advice);
    if let Some(refusal) =
        response.refusal.as_mut().filter(|_| decision.with(Effect::Deny).all(is_unchecked))
    {
        refusal.code = COULD_NOT_CHECK;
    }
    response.warnings.push(NO_PERMISSION_CHECKED.into());
    response
}
