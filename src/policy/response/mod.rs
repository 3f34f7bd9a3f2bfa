//! A decision in words.

mod fit;

use std::fmt::Display;

use base64::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::policy::{
    decision::Decision,
    finding::{Effect, Finding},
    request::Request,
    settings::Settings,
    words::{Advice, NoAdvice, Style, Wording},
};

const MAX_AUDITED_GRANTS: usize = 50;

/// What every front end answers, apart from the patch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Response {
    pub refusal: Option<Refusal>,
    pub warnings: Vec<String>,
    /// For the audit log, as sentences under the keys `repaired`, `unchecked` and `warned`, and as
    /// JSON under `grants`.
    pub audit_annotations: Vec<(&'static str, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Response {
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
        let words = Wording { request, settings, advice, style: Style::FULL };
        let caveat = |findings: &mut dyn Iterator<Item = &Finding>| {
            let mut grants = findings.filter_map(Finding::grant);
            grants.find(|grant| grant.user == request.user.name)?;
            advice.on_refused_requester()
        };
        let summary = |effect, caveat| {
            let findings: Vec<_> = decision.with(effect).collect();
            (!findings.is_empty()).then(|| fit::one_line(words, effect, &findings, caveat))
        };
        let refusal = summary(Effect::Deny, caveat(&mut decision.with(Effect::Deny)))
            .map(|message| Refusal { code: 403, message });
        // Nothing is repaired in a request that is refused.
        let took_effect = |effect| effect != Effect::Mutate || refusal.is_none();
        let findings = || decision.findings.iter().filter(|(effect, _)| took_effect(*effect));

        let to_warn: Vec<_> = findings()
            .filter(|(effect, _)| matches!(effect, Effect::Mutate | Effect::Warn))
            .collect();
        let warnings =
            fit::warnings(words, &to_warn, caveat(&mut to_warn.iter().map(|(_, finding)| finding)));

        let keys =
            [("repaired", Effect::Mutate), ("unchecked", Effect::Audit), ("warned", Effect::Warn)];
        let audit_annotations = keys
            .into_iter()
            .filter(|(_, effect)| took_effect(*effect))
            .filter_map(|(key, effect)| Some((key, summary(effect, None)?)))
            .chain(audited_grants(findings()).map(|grants| ("grants", grants)))
            .collect();
        Self { refusal, warnings, audit_annotations }
    }

    pub fn malformed(error: &crate::policy::request::MalformedRequest) -> Self {
        Self::refuse(400, error)
    }

    /// The refusal of any request, because the settings could not be read.
    pub fn misconfigured(error: &crate::policy::settings::InvalidSettings) -> Self {
        Self::refuse(500, error)
    }

    /// The `response` of an AdmissionReview, without its `uid`. `patch` is a JSON Patch.
    pub fn to_admission(&self, patch: Option<String>) -> Value {
        let annotations = self.audit_annotations.iter().cloned();
        let mut response = json!({
            "allowed": self.refusal.is_none(), "status": self.refusal,
            "warnings": Some(&self.warnings).filter(|it| !it.is_empty()),
            "auditAnnotations": (annotations.len() > 0).then(|| Value::from_iter(annotations)),
            "patchType": patch.as_ref().map(|_| "JSONPatch"), "patch": patch.map(|it| BASE64_STANDARD.encode(it)),
        });
        response.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        response
    }

    pub(crate) fn refuse(code: u16, message: &dyn Display) -> Self {
        Self { refusal: Some(Refusal { code, message: message.to_string() }), ..Self::default() }
    }
}

/// One finding in full, for a reader who has room for it.
pub fn describe(
    request: &Request,
    settings: &Settings,
    effect: Effect,
    finding: &Finding,
) -> String {
    let words = Wording { request, settings, advice: &NoAdvice, style: Style::FULL };
    fit::sentence(words, effect, finding)
}

/// The missing grants as a JSON array, if there are any.
fn audited_grants<'f>(findings: impl Iterator<Item = &'f (Effect, Finding)>) -> Option<String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry<'a> {
        rule: &'a str,
        effect: &'a str,
        user: &'a str,
        namespace: &'a str,
        api_group: &'a str,
        resource: String,
        verb: &'a str,
    }

    let entries = findings.filter_map(|(effect, finding)| {
        let grant = finding.grant()?;
        Some(Entry {
            rule: finding.rule.id(),
            effect: match effect {
                Effect::Deny => "deny",
                Effect::Mutate => "mutate",
                Effect::Warn | Effect::Audit => "warn",
            },
            user: &grant.user,
            namespace: &grant.access.namespace,
            api_group: &grant.access.group,
            resource: grant.access.rbac_resource(),
            verb: &grant.access.verb,
        })
    });
    let entries: Vec<_> = entries.take(MAX_AUDITED_GRANTS).collect();
    (!entries.is_empty()).then(|| serde_json::to_string(&entries).ok())?
}
