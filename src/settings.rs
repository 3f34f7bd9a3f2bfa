//! The policy's settings. Absent, null and empty all mean the default.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    finding::Rule,
    json::{Map, map, maps, or_default},
    kinds::split_api_version,
    request::Request,
    words::printable,
};

const STATEFUL_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:statefulset-controller";
const CLAIM_PROTECTION_CONTROLLERS: [&str; 2] = [
    "system:serviceaccount:kube-system:pvc-protection-controller",
    "system:kube-controller-manager",
];

/// Settings of owner-references-policy.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// A newly blocking reference without `update` on the owner's `finalizers`.
    pub block_owner_deletion: Option<Mode>,
    /// Changed references without `delete` on the object.
    pub change_owners: Option<Action>,
    /// A claim template that the StatefulSet controller will be refused.
    pub claim_templates: Option<Action>,
    /// A new reference that the garbage collector cannot honour.
    pub invalid_owners: Option<Action>,
    /// Removing a guarded finalizer without `update` on the object's `finalizers`.
    pub finalizers: Option<Action>,
    /// Removing `kubernetes.io/pvc-protection` from a claim that a pod uses.
    pub claims_in_use: Option<Action>,
    /// A question that the host could not answer.
    pub on_host_error: Option<OnHostError>,
    /// Requests that no rule sees.
    #[serde(deserialize_with = "map")]
    pub exempt: Exempt,
    /// Owner kinds that cannot be looked up.
    #[serde(deserialize_with = "maps")]
    pub owner_kinds: Vec<OwnerKind>,
    /// Whether to list CustomResourceDefinitions to find an irregular plural.
    pub list_crds: Option<bool>,
    /// Owner kinds that `invalidOwners` gets, to see that the owner exists with that UID.
    #[serde(deserialize_with = "maps")]
    pub verify_owners: Vec<VerifiedKind>,
    /// Finalizers that `finalizers` guards besides `orphan` and `foregroundDeletion`.
    #[serde(deserialize_with = "or_default")]
    pub guarded_finalizers: Vec<String>,
    /// The user that creates a StatefulSet's claims.
    pub stateful_set_controller: Option<String>,
    /// The users that `claimsInUse` trusts to remove `kubernetes.io/pvc-protection`.
    #[serde(deserialize_with = "or_default")]
    pub claim_protection_controllers: Vec<String>,
}

/// What to do about a finding that can be repaired.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, rename_all = "lowercase")]
#[serde(expecting = "one of `deny`, `mutate`, `warn`, `ignore`")]
pub enum Mode {
    /// Refuse the request.
    Deny,
    /// Turn the flag off, and warn.
    Mutate,
    /// Admit the request with a warning.
    Warn,
    /// Do not run the rule.
    Ignore,
}

/// What to do about a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, rename_all = "lowercase")]
#[serde(expecting = "one of `deny`, `warn`, `ignore`")]
pub enum Action {
    /// Refuse the request.
    Deny,
    /// Admit the request with a warning.
    Warn,
    /// Do not run the rule.
    Ignore,
}

/// What to do when the host cannot answer for a rule on `deny` or `mutate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`deny` or `allow`")]
pub enum OnHostError {
    /// Refuse the request.
    Deny,
    /// Admit the request with a warning.
    Allow,
}

/// Requests that no rule sees. In each entry, `*` stands for any run of characters.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Exempt {
    /// User names.
    #[serde(deserialize_with = "or_default")]
    pub users: Vec<String>,
    /// Group names.
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<String>,
    /// Namespace names. A request outside any namespace matches none.
    #[serde(deserialize_with = "or_default")]
    pub namespaces: Vec<String>,
}

/// An owner kind, with the resource and scope that RBAC knows it by.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OwnerKind {
    /// Such as `zoo.example.com/v1`.
    pub api_version: String,
    /// Such as `Mouse`.
    pub kind: String,
    /// The plural name, such as `mice`.
    pub resource: String,
    /// Whether objects of the kind live in a namespace.
    pub namespaced: bool,
}

/// An owner kind to get. It covers references to that group and kind in any version.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct VerifiedKind {
    /// The version to get it in, as in `contextAwareResources`.
    pub api_version: String,
    /// Such as `PersistentVolumeClaim`.
    pub kind: String,
}

/// Why settings were refused. It names the key, and the valid keys or values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InvalidSettings(String);

impl fmt::Display for InvalidSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "invalid settings: {}", printable(&self.0, 1024))
    }
}

impl std::error::Error for InvalidSettings {}

impl Settings {
    /// Reads and checks settings. Empty text is the defaults.
    pub fn from_json(json: &str) -> Result<Self, InvalidSettings> {
        if json.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let value =
            serde_json::from_str(json).map_err(|error| InvalidSettings(error.to_string()))?;
        Self::from_value(value)
    }

    /// Reads and checks settings that are already parsed.
    pub fn from_value(mut value: Value) -> Result<Self, InvalidSettings> {
        empty_to_null(&mut value);
        let settings = serde_path_to_error::deserialize::<_, Option<Map<Self>>>(value)
            .map_err(|error| InvalidSettings(error.to_string()))?;
        let Map(settings) = settings.unwrap_or_default();
        settings.check().map_err(InvalidSettings)?;
        Ok(settings)
    }

    /// What a rule is set to, or its default.
    pub fn mode(&self, rule: Rule) -> Mode {
        let (action, default) = match rule {
            Rule::BlockOwnerDeletion => return self.block_owner_deletion.unwrap_or(Mode::Deny),
            Rule::ChangeOwners => (self.change_owners, Action::Deny),
            Rule::ClaimTemplates => (self.claim_templates, Action::Warn),
            Rule::InvalidOwners => (self.invalid_owners, Action::Warn),
            Rule::Finalizers => (self.finalizers, Action::Warn),
            Rule::ClaimsInUse => (self.claims_in_use, Action::Ignore),
        };
        match action.unwrap_or(default) {
            Action::Deny => Mode::Deny,
            Action::Warn => Mode::Warn,
            Action::Ignore => Mode::Ignore,
        }
    }

    /// `onHostError`, or its default.
    pub fn on_host_error(&self) -> OnHostError {
        self.on_host_error.unwrap_or(OnHostError::Deny)
    }

    /// `listCrds`, or its default.
    pub fn list_crds(&self) -> bool {
        self.list_crds.unwrap_or(true)
    }

    /// `statefulSetController`, or its default.
    pub fn stateful_set_controller(&self) -> &str {
        self.stateful_set_controller.as_deref().unwrap_or(STATEFUL_SET_CONTROLLER)
    }

    /// `claimProtectionControllers`, or its default.
    pub fn claim_protection_controllers(&self) -> Vec<&str> {
        match self.claim_protection_controllers.as_slice() {
            [] => CLAIM_PROTECTION_CONTROLLERS.into(),
            users => users.iter().map(String::as_str).collect(),
        }
    }

    fn check(&self) -> Result<(), String> {
        for (index, owner) in self.owner_kinds.iter().enumerate() {
            check_api_version("ownerKinds", index, &owner.api_version)?;
            let is_plural = |c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
            if !owner.resource.bytes().all(is_plural) {
                return Err(format!(
                    "ownerKinds[{index}].resource: expected a lower-case plural such as `mice`"
                ));
            }
            let contradicts = |other: &OwnerKind| {
                other.api_version == owner.api_version && other.kind == owner.kind && other != owner
            };
            if let Some(other) = self.owner_kinds.iter().take(index).position(contradicts) {
                return Err(format!("ownerKinds[{index}]: contradicts ownerKinds[{other}]"));
            }
        }
        for (index, owner) in self.verify_owners.iter().enumerate() {
            check_api_version("verifyOwners", index, &owner.api_version)?;
        }
        Ok(())
    }
}

fn check_api_version(key: &str, index: usize, api_version: &str) -> Result<(), String> {
    match split_api_version(api_version) {
        Some((_, version)) if !version.contains('.') => Ok(()),
        _ => Err(format!(
            "{key}[{index}].apiVersion: expected `group/version`, or `v1` for the core group"
        )),
    }
}

/// Keys are kept, so that a misspelt one is refused even when it has no value.
fn empty_to_null(value: &mut Value) {
    let is_empty = match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => {
            items.iter_mut().for_each(empty_to_null);
            items.retain(|item| !item.is_null());
            items.is_empty()
        }
        Value::Object(fields) => {
            fields.values_mut().for_each(empty_to_null);
            fields.is_empty()
        }
        _ => false,
    };
    if is_empty {
        *value = Value::Null;
    }
}

impl Exempt {
    /// Whether no rule should see `request`.
    pub fn covers(&self, request: &Request) -> bool {
        let any = |patterns: &[String], text: &str| {
            !text.is_empty() && patterns.iter().any(|pattern| matches_wildcard(pattern, text))
        };
        any(&self.users, &request.user.name)
            || any(&self.namespaces, &request.namespace)
            || request.user.groups.iter().any(|group| any(&self.groups, group))
    }
}

fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = parts.next().and_then(|prefix| text.strip_prefix(prefix)) else {
        return false;
    };
    let Some(suffix) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(suffix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_null_and_empty_are_the_defaults() {
        for json in [
            "",
            "null",
            "{}",
            r#"{"blockOwnerDeletion":"","changeOwners":null,"exempt":{},"ownerKinds":[],"listCrds":""}"#,
            r#"{"exempt":{"users":null,"groups":[""],"namespaces":""},"statefulSetController":""}"#,
        ] {
            assert_eq!(Settings::from_json(json), Ok(Settings::default()), "{json}");
        }
    }

    #[test]
    fn a_refusal_names_the_key_and_what_is_valid() {
        let mouse = |rest: &str| format!(r#"{{"ownerKinds":[{{"kind":"Mouse",{rest}}}]}}"#);
        for (json, expected) in [
            (r#"{"blockOwnerDeletion":"off"}"#.into(), ["blockOwnerDeletion", "`off`", "`mutate`"]),
            (
                r#"{"blockOwnerDeletion":false}"#.into(),
                ["blockOwnerDeletion", "`false`", "`ignore`"],
            ),
            (r#"{"changeOwners":"mutate"}"#.into(), ["changeOwners", "`mutate`", "`warn`"]),
            (r#"{"onHostError":0}"#.into(), ["onHostError", "`0`", "`allow`"]),
            (r#"{"exempts":null}"#.into(), ["`exempts`", "`exempt`", "`ownerKinds`"]),
            (r#"{"exempt":{"user":["a"]}}"#.into(), ["exempt", "`user`", "`users`"]),
            (r#"["deny"]"#.into(), ["invalid settings", "sequence", "map"]),
            (
                mouse(r#""apiVersion":"z.io/v1","resource":"mice""#),
                ["ownerKinds[0]", "missing", "namespaced"],
            ),
            (
                mouse(r#""apiVersion":"z.io","resource":"mice","namespaced":true"#),
                ["ownerKinds[0]", "apiVersion", "group/version"],
            ),
            (
                mouse(r#""apiVersion":"z.io/v1","resource":"Mice","namespaced":true"#),
                ["ownerKinds[0]", "resource", "lower-case"],
            ),
        ] {
            let message = Settings::from_json(&json).unwrap_err().to_string();
            assert!(expected.iter().all(|part| message.contains(part)), "{json}: {message}");
        }
    }

    #[test]
    fn a_star_matches_any_run() {
        for (pattern, text, expected) in [
            ("a", "a", true),
            ("a", "ab", false),
            ("*", "anything", true),
            ("system:serviceaccount:*:operator", "system:serviceaccount:db:operator", true),
            ("a*a", "a", false),
            ("a**b*c", "abc", true),
            ("*b*", "ac", false),
            ("a.c", "abc", false),
        ] {
            assert_eq!(matches_wildcard(pattern, text), expected, "{pattern} on {text}");
        }
    }
}
