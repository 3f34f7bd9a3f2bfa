//! Each rule's `engines.yaml`, and the CEL that the rules share. docs/developing.md describes the keys.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use owner_references_policy::{
    kinds::built_in::{COMPLETE_GROUPS, KUBERNETES},
    policy::{Rule, request::Operation},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::each_owner;
use crate::{Checkout, cel::Definitions};

const SHARED: [&str; 5] = ["request", "conditions", "kinds", "owner_rights", "words"];

pub struct Homes {
    pub rules: Vec<Home>,
    pub shared: Definitions,
}

pub struct Home {
    pub rule: Rule,
    pub file: File,
}

/// The last three keys are required, so that a rule which an engine cannot run has to say so.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct File {
    #[serde(default)]
    pub only_for: Vec<Resource>,
    #[serde(default)]
    pub reads: Reads,
    pub guard: Option<Guard>,
    #[serde(default)]
    pub depends_on_repair: bool,
    #[serde(default)]
    pub is_early_refusal: bool,
    #[serde(default)]
    definitions: BTreeMap<String, String>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub conditions: Option<Conditions>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub kubernetes: Option<Kubernetes>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub rego: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Resource {
    api_version: String,
    resource: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Kind {
    api_version: String,
    kind: String,
}

/// What a server must be allowed to read for the rule.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Reads {
    lists: Vec<Kind>,
    /// The kinds that the rule both lists and gets, and the settings that name more.
    follows: Vec<Kind>,
    follows_kinds_of: Vec<String>,
    gets_kinds_of: String,
}

/// What the rule's bindings show to the guard's policy.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Guard {
    labelled: bool,
    kinds: Vec<Kind>,
    kinds_of: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Conditions {
    pub checks: Option<String>,
    pub could_object: String,
    pub short_cut: Option<String>,
    #[serde(default)]
    pub spares_administrators: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Kubernetes {
    #[serde(default)]
    pub settings_must_match: BTreeMap<String, String>,
    pub could_object: Option<String>,
    pub short_cut: Option<String>,
    #[serde(default)]
    pub judges_owners: bool,
    #[serde(default)]
    pub validations: Vec<Validation>,
    pub grants: Option<String>,
    pub repair: Option<Repair>,
    pub notice: Option<Notice>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Repair {
    pub patch: String,
    pub is_awaited: String,
}

/// Warnings that a rule gives whatever it is set to, unless it is off.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Notice {
    pub id: String,
    pub could_object: String,
    pub short_cut: Option<String>,
    pub validations: Vec<Validation>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Validation {
    pub admits: String,
    pub message: String,
}

impl Homes {
    pub fn read(checkout: &Checkout) -> Result<Self> {
        let mut apis =
            Vec::from_iter(KUBERNETES.iter().map(|api| format!("{}/{}", api.group, api.version)));
        apis.dedup();
        let constants =
            [("completeGroups", json!(COMPLETE_GROUPS)), ("kubernetesApis", json!(apis))];
        let mut shared = Definitions::default()
            .with(constants.map(|(name, value)| (name, value.to_string())))?
            .with(each_owner::definitions())?;
        for name in SHARED {
            let path = format!("src/policy/rules/shared/cel/{name}.yaml");
            shared = shared
                .with(checkout.read_yaml::<BTreeMap<String, String>>(&path)?)
                .context(path)?;
        }
        let mut rules = Vec::new();
        for &rule in Rule::ALL {
            let path = format!("src/policy/rules/{}/engines.yaml", rule.home());
            let home = Home { rule, file: checkout.read_yaml(&path)? };
            // CEL's `object` is null on a DELETE.
            ensure!(
                !home.judges_deletions() || rule.operations().len() == 1,
                "{path}: DELETE needs a rule of its own"
            );
            rules.push(home);
        }
        Ok(Self { rules, shared })
    }

    /// The shared definitions, and the rule's own.
    pub fn definitions_of(&self, home: &Home) -> Result<Definitions> {
        let id = home.rule.id();
        let own = self.shared.with([("ruleId()", format!("'{id}'"))])?.with(&home.file.definitions);
        own.with_context(|| format!("in the rule {id}"))
    }
}

impl Home {
    pub fn judges_deletions(&self) -> bool {
        self.rule.operations().contains(&Operation::Delete)
    }

    /// The operations that the rule is shown, as Kubernetes spells them.
    pub fn operations(&self) -> Vec<String> {
        self.rule.operations().iter().map(|it| format!("{it:?}").to_uppercase()).collect()
    }

    pub fn notice(&self) -> Option<&Notice> {
        self.file.kubernetes.as_ref()?.notice.as_ref()
    }
}
