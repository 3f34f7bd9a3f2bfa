//! The one type of finding that every command reports.

use owner_references_policy::{cluster::Access, policy::finding::Grant};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::json;

use super::Id;
use crate::{
    kinds::{GroupResource, Served},
    manifest::Location,
    snapshot::{ObjectName, Snapshot},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: Id,
    pub level: Level,
    pub likelihood: Likelihood,
    pub message: String,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten, serialize_with = "file_and_line")]
    pub location: Option<Location>,
    pub grants: Vec<MissingGrant>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_by: Vec<Holder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next_steps: Vec<NextStep>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// If the input has several ways to install an operator, the ways that have this defect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub install_methods: Vec<String>,
    /// The number and the text of the line to show.
    #[serde(skip)]
    pub excerpt: Option<(usize, String)>,
}

/// What a finding is about. `.ownerrefs.yaml` is matched against this, and against the missing grants.
#[derive(Default, Serialize)]
pub struct Subject {
    /// A user name.
    #[serde(skip)]
    pub account: Option<String>,
    #[serde(skip)]
    pub resource: Option<GroupResource>,
    /// For a faulty RBAC rule, the entry of its `resources` as it is written.
    #[serde(skip)]
    pub rule_entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectName>,
}

/// Advice, and the shell commands that carry the advice out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NextStep {
    pub message: String,
    pub commands: Vec<String>,
    /// Whether the step skips a clean-up or a safeguard.
    pub last_resort: bool,
    /// What the text calls the step, such as `then`.
    #[serde(skip)]
    pub label: &'static str,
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

impl Finding {
    /// A finding that is an error if it is certain, and otherwise a warning.
    pub fn new(rule: Id, likelihood: Likelihood, message: String, at: Option<Location>) -> Self {
        Self {
            rule,
            level: likelihood.level(),
            likelihood,
            message,
            subject: Subject::default(),
            location: at,
            grants: Vec::new(),
            held_by: Vec::new(),
            next_steps: Vec::new(),
            evidence: Vec::new(),
            install_methods: Vec::new(),
            excerpt: None,
        }
    }

    /// For what is certain, and yet fails nothing by itself.
    pub fn into_warning(self) -> Self {
        Self { level: Level::Warning, ..self }
    }

    pub fn with_likelihood(self, likelihood: Likelihood) -> Self {
        Self { likelihood, level: likelihood.level(), ..self }
    }
}

impl Snapshot {
    /// A finding about the object `index`.
    pub fn finding(&self, index: usize, id: Id, likelihood: Likelihood, text: String) -> Finding {
        let resource = self.kinds.find(self[index].group_and_kind()).map(Served::group_resource);
        let subject = Subject { resource, object: Some(self.name(index)), ..Subject::default() };
        Finding { subject, ..Finding::new(id, likelihood, text, self[index].location.clone()) }
    }

    /// How sure a finding is that rests on an object's absence. Files may merely leave the object out.
    pub fn certainty(&self) -> Likelihood {
        if self.is_live { Likelihood::Certain } else { Likelihood::Likely }
    }
}

fn file_and_line<S: Serializer>(at: &Option<Location>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    if let Some(Location { file, line }) = at {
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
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

#[derive(Clone, PartialEq)]
pub struct MissingGrant {
    pub user: String,
    pub access: Access,
}

impl From<&Grant> for MissingGrant {
    fn from(grant: &Grant) -> Self {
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

/// A line of a tree. In an audit, the line names what holds a deletion up, and the lines below name what holds that.
#[derive(Default, Serialize)]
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
}
