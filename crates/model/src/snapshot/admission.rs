//! Webhooks, admission policies and their bindings, as far as they decide which requests are checked.

use serde::Deserialize;

use super::links::Named;
use crate::selector::Selector;

/// The name of the deletion guard's policy. No other policy is kept.
pub const GUARD: &str = "owner-references-guard";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    pub client_config: ClientConfig,
    pub failure_policy: Option<String>,
    pub match_policy: Option<String>,
    pub rules: Option<Vec<Rule>>,
    pub namespace_selector: Option<Selector>,
    pub object_selector: Option<Selector>,
    pub match_conditions: Option<Vec<serde::de::IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClientConfig {
    pub service: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    pub operations: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    pub scope: Option<String>,
}

/// The `spec` of a ValidatingAdmissionPolicy.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub match_constraints: MatchResources,
    pub match_conditions: Vec<serde::de::IgnoredAny>,
    pub variables: Vec<Expression>,
    pub validations: Vec<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Expression {
    pub name: String,
    pub expression: String,
}

/// The `spec` of a ValidatingAdmissionPolicyBinding.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    pub validation_actions: Vec<String>,
    pub match_resources: MatchResources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MatchResources {
    pub match_policy: Option<String>,
    /// In a binding, an empty list selects every resource.
    pub resource_rules: Vec<Rule>,
    pub exclude_resource_rules: Vec<Rule>,
    pub namespace_selector: Option<Selector>,
    pub object_selector: Option<Selector>,
}
