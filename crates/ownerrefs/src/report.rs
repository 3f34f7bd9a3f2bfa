//! What a command found, in the shape of `-o json`.

use std::fmt;

use owner_references_policy::{
    cluster::Access,
    words::{printable, quoted},
};
use ownerrefs_offline::manifest::Location;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json};

#[derive(Default, Serialize)]
pub struct Report {
    /// Only for `check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<bool>,
    /// The repair, as a JSON Patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Value>,
    pub findings: Vec<Entry>,
    /// What was skipped, guessed, or not allowed to be read.
    pub notes: Vec<String>,
}

impl Report {
    pub fn passes(&self) -> bool {
        self.allowed.unwrap_or(self.findings.is_empty())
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
}

impl Entry {
    /// An error if it is certain, and otherwise a warning.
    pub fn new(
        rule: &'static str,
        likelihood: Likelihood,
        message: String,
        location: Option<Location>,
    ) -> Self {
        let level = if likelihood == Likelihood::Certain { Level::Error } else { Level::Warning };
        Self {
            rule,
            level,
            likelihood,
            message,
            object: None,
            location,
            grants: Vec::new(),
            held_by: Vec::new(),
        }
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

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Likelihood {
    Possible,
    Likely,
    Certain,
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
        let rule = json!({"apiGroups": [access.group], "resources": [access.rbac_resource()], "verbs": [access.verb]});
        let namespace = Some(&access.namespace).filter(|namespace| !namespace.is_empty());
        json!({"user": user, "namespace": namespace, "rule": rule}).serialize(serializer)
    }
}

/// Something that holds a deletion up, and what holds that in turn.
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
}
