//! A decision in words, within the sizes that Kubernetes passes on.

use std::fmt::Display;

use crate::{
    decision::{Decision, Effect},
    finding::Finding,
    request::Request,
    settings::Settings,
    words::{Style, Voice, printable},
};

/// The API server puts the webhook's name before a refusal, and the whole stays under 4 kB.
const MAX_MESSAGE_BYTES: usize = 3800;
/// Kubernetes may cut a longer warning.
const MAX_WARNING_BYTES: usize = 256;
/// Kubernetes drops warnings once they add up to 4,096 characters.
const MAX_WARNINGS: usize = 15;

/// What every front end answers, apart from the patch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Response {
    /// `None` if the request is admitted.
    pub refusal: Option<Refusal>,
    /// For the requester.
    pub warnings: Vec<String>,
    /// For the audit log, under the keys `repaired`, `warned` and `unchecked`.
    pub audit_annotations: Vec<(&'static str, String)>,
}

/// Why a request is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The HTTP status.
    pub code: u16,
    /// One line.
    pub message: String,
}

impl Response {
    /// Puts `decision` into words.
    pub fn new(request: &Request, settings: &Settings, decision: &Decision) -> Self {
        let voice = Voice { request, settings };
        let summary = |effect| {
            let findings: Vec<_> = decision.with(effect).collect();
            (!findings.is_empty()).then(|| summarize(voice, effect, &findings))
        };
        let refusal = summary(Effect::Deny).map(|message| Refusal { code: 403, message });
        // Nothing is repaired in a request that is refused.
        let took_effect = |effect| effect != Effect::Mutate || refusal.is_none();

        let mut to_warn = decision.findings.iter().filter(|(effect, _)| {
            matches!(effect, Effect::Mutate | Effect::Warn) && took_effect(*effect)
        });
        let shown = to_warn.by_ref().take(MAX_WARNINGS);
        let mut warnings: Vec<_> =
            shown.map(|(effect, finding)| warning(voice, *effect, finding)).collect();
        match to_warn.count() {
            0 => {}
            more => warnings.push(format!("and {more} more findings about owner references")),
        }

        let keys =
            [("repaired", Effect::Mutate), ("unchecked", Effect::Audit), ("warned", Effect::Warn)];
        let audit_annotations = keys
            .into_iter()
            .filter(|(_, effect)| took_effect(*effect))
            .filter_map(|(key, effect)| Some((key, summary(effect)?)))
            .collect();
        Self { refusal, warnings, audit_annotations }
    }

    /// The refusal of a request that could not be read.
    pub fn malformed(error: &crate::request::MalformedRequest) -> Self {
        Self::refuse(400, error)
    }

    /// The refusal of any request, because the settings could not be read.
    pub fn misconfigured(error: &crate::settings::InvalidSettings) -> Self {
        Self::refuse(500, error)
    }

    pub(crate) fn refuse(code: u16, message: &dyn Display) -> Self {
        Self { refusal: Some(Refusal { code, message: message.to_string() }), ..Self::default() }
    }
}

/// All the findings in one line, in the fullest style that fits. Failing that, as many as fit.
fn summarize(voice: Voice, effect: Effect, findings: &[&Finding]) -> String {
    const ROOM_FOR_THE_COUNT: usize = 40;
    let (mut line, mut told) = (String::new(), 0);
    for style in Style::SHRINKING {
        (line, told) = (String::new(), 0);
        for finding in findings {
            let sentence = voice.sentence(effect, finding, style);
            if line.len() + sentence.len() > MAX_MESSAGE_BYTES - ROOM_FOR_THE_COUNT {
                break;
            }
            line += if told == 0 { "" } else { "; " };
            line += &sentence;
            told += 1;
        }
        if told == findings.len() {
            return line;
        }
    }
    format!("{line}; and {} more findings", findings.len() - told)
}

fn warning(voice: Voice, effect: Effect, finding: &Finding) -> String {
    let mut sentence = String::new();
    for style in Style::SHRINKING {
        sentence = voice.sentence(effect, finding, style);
        if sentence.len() <= MAX_WARNING_BYTES {
            return sentence;
        }
    }
    // The rule to grant matters most, and is worthless when cut.
    let shortest =
        finding.grant().map_or(sentence, |grant| Voice::bare_grant(effect, finding.rule, grant));
    printable(&shortest, MAX_WARNING_BYTES)
}
