//! Findings as sentences, within the sizes that Kubernetes passes on.

use crate::{
    policy::{
        finding::{Cause, Effect, Finding},
        words::{Style, Wording, rbac_rule},
    },
    text::printable,
};

/// The API server puts the webhook's name before a refusal, and the whole stays under 4 kB.
const MAX_MESSAGE_BYTES: usize = 3800;
/// Kubernetes may cut a longer warning.
const MAX_WARNING_BYTES: usize = 256;
/// Kubernetes drops warnings once they add up to 4,096 characters.
const MAX_WARNINGS: usize = 15;

/// A finding in its rule's own words.
pub fn sentence(words: Wording, effect: Effect, finding: &Finding) -> String {
    let rule = finding.rule.definition();
    let sentence = match &finding.cause {
        Cause::Unchecked(question, error) => {
            (rule.topic)(words, finding).map(|topic| words.unchecked(&topic, question, error))
        }
        Cause::TooManyQuestions(Some(grant)) => {
            Some(words.too_many_reviews(finding.owners(), grant))
        }
        Cause::TooManyQuestions(None) => (rule.topic)(words.with_few_names(), finding)
            .map(|topic| Wording::too_many_lookups(&topic)),
        _ => (rule.sentence)(words, effect, finding),
    };
    // A caller can build a finding that its rule never makes.
    sentence.unwrap_or_else(|| format!("{} objects to {}", rule.id, words.object()))
}

/// All the findings in one line, in the fullest style that fits. Failing that, as many as fit.
pub fn one_line(words: Wording, effect: Effect, all: &[&Finding], caveat: Option<&str>) -> String {
    const ROOM_FOR_THE_COUNT: usize = 40;
    let caveat = caveat.map(|caveat| format!("; {caveat}")).unwrap_or_default();
    let room = MAX_MESSAGE_BYTES.saturating_sub(ROOM_FOR_THE_COUNT + caveat.len());
    let (mut line, mut told) = (String::new(), 0);
    for style in Style::SHRINKING {
        (line, told) = (String::new(), 0);
        for finding in all {
            let sentence = sentence(Wording { style, ..words }, effect, finding);
            if line.len() + sentence.len() > room {
                break;
            }
            line += if told == 0 { "" } else { "; " };
            line += &sentence;
            told += 1;
        }
        if told == all.len() {
            return line + &caveat;
        }
    }
    format!("{line}; and {} more findings{caveat}", all.len() - told)
}

/// One warning a finding, and a count of those that do not fit.
pub fn warnings(words: Wording, all: &[&(Effect, Finding)], caveat: Option<&str>) -> Vec<String> {
    let shown = all.iter().take(MAX_WARNINGS - usize::from(caveat.is_some()));
    let mut warnings: Vec<_> =
        shown.map(|(effect, finding)| warning(words, *effect, finding)).collect();
    if let more @ 1.. = all.len() - warnings.len() {
        warnings.push(format!("and {more} more findings about owner references"));
    }
    warnings.extend(caveat.map(|caveat| printable(caveat, MAX_WARNING_BYTES)));
    warnings
}

fn warning(words: Wording, effect: Effect, finding: &Finding) -> String {
    let mut shortest = String::new();
    for style in Style::SHRINKING {
        shortest = sentence(Wording { style, ..words }, effect, finding);
        if shortest.len() <= MAX_WARNING_BYTES {
            return shortest;
        }
    }
    // The rule to grant matters most, and is worthless when cut.
    if let Some(grant) = finding.grant() {
        let outcome = if effect == Effect::Mutate { " turned off" } else { "" };
        let role = if grant.access.namespace.is_empty() { "ClusterRole" } else { "Role" };
        let rule = rbac_rule(&grant.access);
        shortest = format!("{}{outcome}: needs a {role} with {rule}", finding.rule.id());
    }
    printable(&shortest, MAX_WARNING_BYTES)
}
