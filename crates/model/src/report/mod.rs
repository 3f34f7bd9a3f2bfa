//! What a command found, in the shape of `-o json`.

mod catalogue;
mod finding;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

pub use self::{catalogue::*, finding::*};
pub use crate::snapshot::ObjectName;

#[derive(Default, Serialize)]
pub struct Report {
    /// Only for `impact`.
    #[serde(flatten)]
    pub preview: Option<Preview>,
    /// Only for `check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<bool>,
    /// Why `check` admits a write in which it found nothing to check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The repair, as a JSON Patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Value>,
    pub findings: Vec<Finding>,
    /// What was skipped, guessed, or not allowed to be read.
    pub notes: Vec<String>,
    /// Notes that nearly every run has. `lint --verbose` adds these notes to `notes`.
    #[serde(skip)]
    pub routine_notes: Vec<String>,
    /// Everything that could not be listed in full, of which the notes name a few.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted: Vec<String>,
    /// Why the run counts as failed, although it has a report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Only for `lint`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// The findings that `.ownerrefs.yaml` accepts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<Accepted>,
    /// The objects whose references, by an audit log, no longer block.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repaired: Vec<Repaired>,
}

/// What a deletion would do.
#[derive(Serialize)]
pub struct Preview {
    /// Why the lists may be wrong.
    pub incomplete: Vec<String>,
    pub deleted: Vec<ObjectName>,
    pub orphaned: Vec<ObjectName>,
    /// What the deletion reaches, but leaves.
    pub surviving: Vec<ObjectName>,
    /// What would be deleted too if the deletion guard let it.
    #[serde(rename = "behindGuard", skip_serializing_if = "Vec::is_empty")]
    pub behind_guard: Vec<ObjectName>,
    #[serde(skip)]
    pub trees: Vec<Holder>,
}

/// How much a result is worth.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub accounts_judged: usize,
    /// Whether one of the judged accounts has the rules of an operator.
    #[serde(skip)]
    pub has_operator: bool,
    /// The findings below `--likelihood`.
    pub hidden: usize,
    pub accepted: usize,
    pub files_skipped: usize,
    /// How many files of source were read in each language.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub languages: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
pub struct Accepted {
    pub reason: String,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Repaired {
    pub api_group: String,
    pub resource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Empty if the server chose the name, and the log does not hold the name.
    pub name: String,
    pub user: String,
}

impl Report {
    pub fn passes(&self) -> bool {
        let has_error = self.findings.iter().any(|finding| finding.level == Level::Error);
        self.allowed.map_or(self.findings.is_empty(), |allowed| allowed && !has_error)
            && self.incomplete().is_empty()
            && self.failure.is_none()
    }

    pub fn incomplete(&self) -> &[String] {
        self.preview.as_ref().map_or(&[], |preview| &preview.incomplete)
    }

    pub fn hide_below(&mut self, likelihood: Likelihood) {
        let all = self.findings.len();
        self.findings.retain(|finding| finding.likelihood >= likelihood);
        if let Some(summary) = &mut self.summary {
            summary.hidden = all - self.findings.len();
        }
    }
}
