//! The policy's settings. Absent, null and empty all mean the default.

mod exempt;

use std::{collections::BTreeMap, fmt};

use serde::Deserialize;
use serde_json::Value;

pub use self::exempt::Exempt;
pub use crate::kinds::OwnerKind;
use crate::{
    json::{Map, map, maps, or_default},
    kinds::split_api_version,
    policy::registry::{Rule, for_each_rule},
    text::printable,
};

pub(crate) const STATEFUL_SET_CONTROLLER: &str =
    "system:serviceaccount:kube-system:statefulset-controller";
pub(crate) const CLAIM_PROTECTION_CONTROLLERS: [&str; 2] = [
    "system:serviceaccount:kube-system:pvc-protection-controller",
    "system:kube-controller-manager",
];

pub(crate) const CLAIM: &str = "PersistentVolumeClaim";

macro_rules! declare_settings {
    ($($variant:ident in $home:ident: $setting:ident,)*) => {
        /// Settings of owner-references-policy.
        #[derive(Debug, Clone, Default, PartialEq, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        pub struct Settings {
            // Other crates reach these by rule, with `mode` and `set`.
            $(pub(crate) $home: Option<$setting>,)*
            /// What to do when a SubjectAccessReview or a look-up in the cluster fails.
            #[cfg_attr(feature = "schema", schemars(extend("default" = "deny")))]
            pub on_host_error: Option<OnHostError>,
            /// The users, groups and namespaces whose requests are admitted without any check. In an entry, `*` matches any characters.
            #[serde(deserialize_with = "map")]
            pub exempt: Exempt,
            /// Owner kinds with their resource and scope, so that the policy need not look them up. `ownerrefs kinds` prints them.
            #[serde(deserialize_with = "maps")]
            pub owner_kinds: Vec<OwnerKind>,
            /// Whether the policy may list all CustomResourceDefinitions to find a kind with an irregular plural.
            #[cfg_attr(feature = "schema", schemars(extend("default" = true)))]
            pub list_crds: Option<bool>,
            /// Owner kinds for which `invalidOwners` reads the owner, to check that it exists and has the referenced UID.
            #[serde(deserialize_with = "maps")]
            pub verify_owners: Vec<NamedKind>,
            /// Finalizers that the `finalizers` rule guards besides `orphan` and `foregroundDeletion`.
            #[serde(deserialize_with = "or_default")]
            pub guarded_finalizers: Vec<String>,
            /// The user name under which the StatefulSet controller creates PersistentVolumeClaims.
            #[cfg_attr(feature = "schema", schemars(extend("default" = STATEFUL_SET_CONTROLLER)))]
            pub stateful_set_controller: Option<String>,
            /// The users that `claimsInUse` trusts to remove `kubernetes.io/pvc-protection`.
            #[cfg_attr(feature = "schema", schemars(extend("default" = CLAIM_PROTECTION_CONTROLLERS)))]
            #[serde(deserialize_with = "or_default")]
            pub claim_protection_controllers: Vec<String>,
            /// The kinds whose objects `cascadingDeletion` protects without a label.
            #[cfg_attr(feature = "schema", schemars(extend("default" = [{"apiVersion": "v1", "kind": CLAIM}])))]
            #[serde(deserialize_with = "maps")]
            pub protected_kinds: Vec<NamedKind>,
            /// The kinds of owners with which an object is meant to go. `cascadingDeletion` does not protect an unlabelled object whose owners are all of these kinds. An ephemeral volume and a scaled-down replica's claim go with their pod without an entry.
            #[serde(deserialize_with = "maps")]
            pub disposable_owners: Vec<NamedKind>,
        }

        impl Settings {
            /// What a rule is set to, unless it is left to its default.
            pub(crate) fn chosen_mode(&self, rule: Rule) -> Option<Mode> {
                match rule {
                    $(Rule::$variant => self.$home.map(Mode::from),)*
                }
            }

            pub fn set(&mut self, rule: Rule, action: Action) {
                match rule {
                    $(Rule::$variant => self.$home = Some(action.into()),)*
                }
            }
        }
    };
}
for_each_rule!(declare_settings);

/// What to do about a finding that can be repaired.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, rename_all = "lowercase")]
#[serde(expecting = "one of `deny`, `mutate`, `warn`, `ignore`")]
pub enum Mode {
    /// Refuse the request.
    Deny,
    /// Keep `blockOwnerDeletion` from becoming true, and admit the request with a warning.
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

impl From<Action> for Mode {
    fn from(action: Action) -> Self {
        match action {
            Action::Deny => Self::Deny,
            Action::Warn => Self::Warn,
            Action::Ignore => Self::Ignore,
        }
    }
}

/// What to do when a SubjectAccessReview or a look-up fails for a rule that is set to `deny` or `mutate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`deny` or `allow`")]
pub enum OnHostError {
    /// Refuse the request.
    Deny,
    /// Admit the request with a warning.
    Allow,
}

/// A kind, in any version of its API group.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NamedKind {
    /// The API group, and the version in which to read objects of the kind.
    pub api_version: String,
    /// The kind, such as `PersistentVolumeClaim`.
    pub kind: String,
}

/// Why settings were refused. It names the key, and the valid keys or values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InvalidSettings {
    /// The key at fault, such as `ownerKinds[1].resource`. Empty if the settings as a whole are.
    pub path: String,
    cause: String,
}

impl InvalidSettings {
    fn new(path: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

impl fmt::Display for InvalidSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { ": " };
        let text = [&self.path, separator, &self.cause].concat();
        write!(f, "invalid settings: {}", printable(&text, 1024))
    }
}

impl std::error::Error for InvalidSettings {}

impl Settings {
    /// Reads and checks settings. Empty text is the defaults.
    pub fn from_json(json: &str) -> Result<Self, InvalidSettings> {
        let json = if json.trim_ascii().is_empty() { "null" } else { json };
        Self::from_value(serde_json::from_str(json).map_err(|it| InvalidSettings::new("", it))?)
    }

    pub fn from_value(mut value: Value) -> Result<Self, InvalidSettings> {
        empty_to_null(&mut value);
        let read =
            serde_path_to_error::deserialize::<_, Option<Map<Self>>>(value).map_err(|error| {
                let path = error.path().iter().next().map(|_| error.path().to_string());
                InvalidSettings::new(path.unwrap_or_default(), error.inner())
            });
        let Map(settings) = read?.unwrap_or_default();
        settings.check().map(|()| settings)
    }

    pub(crate) fn is_mutating(&self) -> bool {
        Rule::ALL.iter().any(|&rule| self.chosen_mode(rule) == Some(Mode::Mutate))
    }

    pub fn on_host_error(&self) -> OnHostError {
        self.on_host_error.unwrap_or(OnHostError::Deny)
    }

    pub fn list_crds(&self) -> bool {
        self.list_crds.unwrap_or(true)
    }

    pub fn stateful_set_controller(&self) -> &str {
        self.stateful_set_controller.as_deref().unwrap_or(STATEFUL_SET_CONTROLLER)
    }

    pub fn claim_protection_controllers(&self) -> Vec<&str> {
        match self.claim_protection_controllers.as_slice() {
            [] => CLAIM_PROTECTION_CONTROLLERS.into(),
            users => users.iter().map(String::as_str).collect(),
        }
    }

    /// The `apiVersion` and `kind` of each of `protectedKinds`, or of its default.
    pub fn protected_kinds(&self) -> Vec<(&str, &str)> {
        match self.protected_kinds.as_slice() {
            [] => vec![("v1", CLAIM)],
            kinds => kinds.iter().map(|it| (&*it.api_version, &*it.kind)).collect(),
        }
    }

    fn check(&self) -> Result<(), InvalidSettings> {
        let mut first_entries = BTreeMap::new();
        for (index, owner) in self.owner_kinds.iter().enumerate() {
            let entry = ("ownerKinds", index);
            check_api_version(entry, &owner.api_version)?;
            let is_plural = |c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
            if !owner.resource.bytes().all(is_plural) {
                return refuse(entry, ".resource", "expected a lower-case plural such as `mice`");
            }
            let other = *first_entries.entry((&owner.api_version, &owner.kind)).or_insert(index);
            if self.owner_kinds.get(other) != Some(owner) {
                return refuse(entry, "", &format!("contradicts ownerKinds[{other}]"));
            }
        }
        for (index, owner) in self.verify_owners.iter().enumerate() {
            check_api_version(("verifyOwners", index), &owner.api_version)?;
        }
        for (key, kinds) in [
            ("protectedKinds", &self.protected_kinds),
            ("disposableOwners", &self.disposable_owners),
        ] {
            for (index, named) in kinds.iter().enumerate() {
                check_api_version((key, index), &named.api_version)?;
                // A plural or a lower-case name would match nothing, and so protect nothing in silence.
                if !named.kind.starts_with(|first: char| first.is_ascii_uppercase()) {
                    let cause = format!("expected a kind such as `{CLAIM}`");
                    return refuse((key, index), ".kind", &cause);
                }
            }
        }
        Ok(())
    }
}

fn refuse((key, index): (&str, usize), field: &str, cause: &str) -> Result<(), InvalidSettings> {
    Err(InvalidSettings::new(format!("{key}[{index}]{field}"), cause))
}

fn check_api_version(entry: (&str, usize), api_version: &str) -> Result<(), InvalidSettings> {
    match split_api_version(api_version) {
        Some((_, version)) if !version.contains('.') => Ok(()),
        _ => refuse(entry, ".apiVersion", "expected `group/version`, or `v1` for the core group"),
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
        let says = |json: &str, parts: [&str; 3]| {
            let message = Settings::from_json(json).unwrap_err().to_string();
            assert!(parts.iter().all(|part| message.contains(part)), "{json}: {message}");
        };
        says(r#"{"blockOwnerDeletion":"off"}"#, ["blockOwnerDeletion", "`off`", "`mutate`"]);
        says(r#"{"blockOwnerDeletion":false}"#, ["blockOwnerDeletion", "`false`", "`ignore`"]);
        says(r#"{"changeOwners":"mutate"}"#, ["changeOwners", "`mutate`", "`warn`"]);
        says(r#"{"onHostError":0}"#, ["onHostError", "`0`", "`allow`"]);
        says(r#"{"exempts":null}"#, ["`exempts`", "`exempt`", "`ownerKinds`"]);
        says(r#"{"exempt":{"user":["a"]}}"#, ["exempt", "`user`", "`users`"]);
        says(r#"["deny"]"#, ["invalid settings", "sequence", "map"]);
        let plural = r#"{"protectedKinds":[{"apiVersion":"v1","kind":"secrets"}]}"#;
        says(plural, ["protectedKinds[0]", "kind", "`PersistentVolumeClaim`"]);
        let mouse = |rest: &str| format!(r#"{{"ownerKinds":[{{"kind":"Mouse",{rest}}}]}}"#);
        let no_scope = mouse(r#""apiVersion":"z.io/v1","resource":"mice""#);
        says(&no_scope, ["ownerKinds[0]", "missing", "namespaced"]);
        let no_version = mouse(r#""apiVersion":"z.io","resource":"mice","namespaced":true"#);
        says(&no_version, ["ownerKinds[0]", "apiVersion", "group/version"]);
        let capital = mouse(r#""apiVersion":"z.io/v1","resource":"Mice","namespaced":true"#);
        says(&capital, ["ownerKinds[0]", "resource", "lower-case"]);
    }
}
