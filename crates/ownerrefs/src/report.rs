//! What a command found, in the shape of `-o json`.

use std::fmt;

use owner_references_policy::{
    cluster::Access,
    object::OwnerReference,
    words::{printable, quoted},
};
pub use ownerrefs_offline::check::some_of;
use ownerrefs_offline::{check::named, manifest::Location};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json};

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
    pub findings: Vec<Entry>,
    /// What was skipped, guessed, or not allowed to be read.
    pub notes: Vec<String>,
    /// Everything that could not be listed in full, of which the notes name a few.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted: Vec<String>,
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
    #[serde(skip)]
    pub trees: Vec<Holder>,
}

/// How much a result is worth.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub accounts_judged: usize,
    /// The findings below `--likelihood`.
    pub hidden: usize,
    pub accepted: usize,
    pub files_skipped: usize,
}

#[derive(Serialize)]
pub struct Accepted {
    pub reason: String,
    #[serde(flatten)]
    pub finding: Entry,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Repaired {
    pub api_group: String,
    pub resource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Empty if the server chose the name, and the log does not hold it.
    pub name: String,
    pub user: String,
}

/// `1 file` or `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `Deployment "web"`.
pub fn owner_in_words(reference: &OwnerReference) -> String {
    named(&reference.kind, &reference.name)
}

impl Report {
    pub fn passes(&self) -> bool {
        self.allowed.unwrap_or(self.findings.is_empty()) && self.incomplete().is_empty()
    }

    pub fn incomplete(&self) -> &[String] {
        self.preview.as_ref().map_or(&[], |preview| &preview.incomplete)
    }

    pub fn hide_below(&mut self, likelihood: Likelihood) {
        let all = self.findings.len();
        self.findings.retain(|entry| entry.likelihood >= likelihood);
        if let Some(summary) = &mut self.summary {
            summary.hidden = all - self.findings.len();
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub rule: &'static str,
    pub level: Level,
    pub likelihood: Likelihood,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectName>,
    #[serde(flatten, serialize_with = "file_and_line")]
    pub location: Option<Location>,
    pub grants: Vec<MissingGrant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_by: Vec<Holder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next_steps: Vec<NextStep>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// The number and the text of the line to show.
    #[serde(skip)]
    pub excerpt: Option<(usize, String)>,
}

/// Advice, and the shell commands that follow it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NextStep {
    pub message: String,
    pub commands: Vec<String>,
    /// Whether it skips a clean-up or a safeguard.
    pub last_resort: bool,
}

impl NextStep {
    /// What to call the step at this index.
    pub fn label(&self, index: usize) -> &'static str {
        match index {
            _ if self.last_resort => "last resort",
            0 => "next step",
            _ => "then",
        }
    }
}

/// What shows a finding.
#[derive(Clone, PartialEq, Serialize)]
pub struct Evidence {
    pub from: Origin,
    pub message: String,
    #[serde(flatten, serialize_with = "file_and_line")]
    pub location: Option<Location>,
}

/// Where evidence comes from. Of two places, a finding points to the earlier here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Source,
    Sample,
    Rules,
    AuditLog,
    Cluster,
}

impl Entry {
    /// An error if it is certain, and otherwise a warning.
    pub fn new(
        rule: &'static str,
        likelihood: Likelihood,
        message: String,
        location: Option<Location>,
    ) -> Self {
        Self {
            rule,
            level: likelihood.level(),
            likelihood,
            message,
            object: None,
            location,
            grants: Vec::new(),
            held_by: Vec::new(),
            next_steps: Vec::new(),
            evidence: Vec::new(),
            excerpt: None,
        }
    }

    pub fn with_likelihood(self, likelihood: Likelihood) -> Self {
        Self { likelihood, level: likelihood.level(), ..self }
    }
}

fn file_and_line<S: Serializer>(
    location: &Option<Location>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    if let Some(Location { file, line }) = location {
        map.serialize_entry("file", &**file)?;
        map.serialize_entry("line", line)?;
    }
    map.end()
}

/// The names are SARIF's.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Likelihood {
    Possible,
    Likely,
    Certain,
}

impl Likelihood {
    fn level(self) -> Level {
        if self == Self::Certain { Level::Error } else { Level::Warning }
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = if self.namespace.is_empty() {
            self.name.clone()
        } else {
            format!("{}/{}", self.namespace, self.name)
        };
        write!(f, "{} {}", printable(&self.kind, 63), quoted(&path, 320))
    }
}

#[derive(Clone, PartialEq)]
pub struct MissingGrant {
    pub user: String,
    pub access: Access,
}

impl From<&owner_references_policy::finding::Grant> for MissingGrant {
    fn from(grant: &owner_references_policy::finding::Grant) -> Self {
        Self { user: grant.user.clone(), access: grant.access.clone() }
    }
}

impl Serialize for MissingGrant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { user, access } = self;
        let mut rule = json!({"apiGroups": [access.group], "resources": [access.rbac_resource()], "verbs": [access.verb]});
        if !access.name.is_empty() {
            rule["resourceNames"] = json!([access.name]);
        }
        let namespace = Some(&access.namespace).filter(|namespace| !namespace.is_empty());
        json!({"user": user, "namespace": namespace, "rule": rule}).serialize(serializer)
    }
}

/// A line of a tree. In an audit, it holds a deletion up, and is held in turn by the lines below it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalizer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectName>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_by: Vec<Holder>,
    /// Words that make the line stand out.
    #[serde(skip)]
    pub alarm: Option<String>,
}

impl Holder {
    /// A longer chain goes on as a tree of its own.
    pub const MAX_DEPTH: usize = 16;

    pub fn new(message: String) -> Self {
        Self { message, finalizer: None, object: None, held_by: Vec::new(), alarm: None }
    }
}
