//! What the chart knows of the rules, from each rule's `engines.yaml` and from the core.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use owner_references_policy::{
    finding::Rule,
    kinds::built_in::{self, COMPLETE_GROUPS, KUBERNETES},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Checkout, NOTICE,
    cel::{Parts, Variable, for_each_number},
    properties, yaml_file,
};

const SHARED: &str = "src/rules/shared/cel";

/// The parts of `conditions.yaml` that the chart puts together.
const FRAMES: [&str; 12] = [
    "aRuleCouldObject",
    "exemptGroupByName",
    "exemptGroupByPattern",
    "exemptNamespaceByName",
    "exemptNamespaceByPattern",
    "exemptUserByName",
    "exemptUserByPattern",
    "inNamespaces",
    "notAnAdministrator",
    "unlessAReview",
    "withKinds",
    "withShortCut",
];

/// A rule's `engines.yaml`. docs/developing.md describes the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Home {
    only_for: Option<Value>,
    #[serde(default)]
    lists: Vec<Value>,
    gets_kinds_of: Option<String>,
    #[serde(default)]
    parts: BTreeMap<String, String>,
    conditions: Conditions,
    /// The key is required, so that a rule which CEL cannot judge has to say so.
    #[serde(deserialize_with = "Option::deserialize")]
    kubernetes: Option<Kubernetes>,
    rego: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Conditions {
    checks: Option<String>,
    could_object: String,
    could_object_to_only_owner: Option<String>,
    could_object_on_short_cut: Option<String>,
    could_object_to_administrator: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kubernetes {
    #[serde(default)]
    settings_must_match: BTreeMap<String, String>,
    validations: Vec<Validation>,
    repairs: Option<String>,
    notice: Option<Notice>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Notice {
    conditions: Conditions,
    validations: Vec<Validation>,
}

/// With `<n>` in both, it stands for a series.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Validation {
    admits: String,
    message: String,
}

/// The variables of each kind of policy. Rules that can share a policy share these, by name.
#[derive(Default, Serialize)]
struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Returns their names, in order.
    fn add(&mut self, used: Vec<Variable>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for Variable { name, expression } in used {
            let known = self.0.entry(name.clone()).or_insert(expression.clone());
            ensure!(*known == expression, "another rule has a different part called `{name}`");
            names.push(name);
        }
        Ok(names)
    }
}

pub fn write(checkout: &mut Checkout, settings_schema: &Value) -> Result<()> {
    let mut shared = Parts::default();
    for file in ["request", "kinds", "owner_rights", "words"] {
        shared = shared.with(&checkout.read_yaml(&format!("{SHARED}/{file}.yaml"))?);
    }
    let for_conditions =
        shared.clone().with(&checkout.read_yaml(&format!("{SHARED}/conditions.yaml"))?);

    let (mut rules, mut variables) = (Vec::new(), BTreeMap::<&str, Variables>::new());
    let mut rego = format!("# {NOTICE}\n{}", checkout.read("crates/gatekeeper/policy.rego")?);
    for rule in Rule::ALL {
        let file = format!("src/rules/{}/engines.yaml", rule.home());
        let home: Home = checkout.read_yaml(&file)?;
        // A rule for one resource gets a policy of its own, and so variables of its own.
        let scope = if home.only_for.is_some() { rule.id() } else { "shared" };
        let (inlined, named) =
            (for_conditions.clone().with(&home.parts), shared.clone().with(&home.parts));
        let kubernetes = home.kubernetes.as_ref().map(|kubernetes| {
            compose_kubernetes(kubernetes, &inlined, &named, variables.entry(scope).or_default())
        });
        rules.push(json!({
            "id": rule.id(), "isCuredByRepair": rule.is_cured_by_repair(), "onlyFor": home.only_for,
            "lists": home.lists, "getsKindsOf": home.gets_kinds_of, "variables": scope,
            "conditions": compose_conditions(&home.conditions, &inlined).context(file.clone())?,
            "kubernetes": kubernetes.transpose().context(file)?,
        }));
        rego += &format!("\n# {}\n{}", rule.id(), home.rego);
    }

    let frames: Map<_, _> = FRAMES
        .into_iter()
        .map(|name| Ok((name.into(), for_conditions.inline_part(name)?.into())))
        .collect::<Result<_>>()?;
    let defaults = properties(settings_schema).map(|(key, property)| {
        (key.clone(), property.get("default").cloned().unwrap_or(json!([])))
    });
    let facts = json!({
        "rules": rules, "frames": frames, "variables": variables,
        "defaults": Map::from_iter(defaults),
    });
    checkout.write("deploy/chart/files/rules.yaml", &yaml_file(&facts)?)?;
    checkout.write("deploy/chart/files/kinds.yaml", &yaml_file(&kinds())?)?;
    checkout.write("deploy/chart/files/gatekeeper.rego", &rego)
}

fn compose_conditions(conditions: &Conditions, parts: &Parts) -> Result<Value> {
    let Conditions {
        checks,
        could_object,
        could_object_to_only_owner,
        could_object_on_short_cut,
        could_object_to_administrator,
    } = conditions;
    let or_general =
        |special: &Option<String>| parts.inline(special.as_ref().unwrap_or(could_object));
    Ok(json!({
        "checks": checks.as_ref().map(|checks| parts.inline(checks)).transpose()?,
        "couldObject": parts.inline(could_object)?,
        "couldObjectToOnlyOwner": or_general(could_object_to_only_owner)?,
        "couldObjectOnShortCut": or_general(could_object_on_short_cut)?,
        "couldObjectToAdministrator": or_general(could_object_to_administrator)?,
    }))
}

fn compose_kubernetes(
    Kubernetes { settings_must_match, validations, repairs, notice }: &Kubernetes,
    inlined: &Parts,
    named: &Parts,
    variables: &mut Variables,
) -> Result<Value> {
    let mut composed = json!({
        "settingsMustMatch": settings_must_match, "validating": compose_validations(validations, named, variables)?,
    });
    if let Some(repairs) = repairs {
        let mut used = Vec::new();
        let mutation = json!({"patchType": "JSONPatch", "jsonPatch": {"expression": named.with_variables(repairs, &mut used)?}});
        composed["mutating"] = json!({"entries": [mutation], "variables": variables.add(used)?});
    }
    if let Some(Notice { conditions, validations }) = notice {
        composed["notice"] = json!({
            "conditions": compose_conditions(conditions, inlined)?,
            "kubernetes": {"validating": compose_validations(validations, named, variables)?},
        });
    }
    Ok(composed)
}

fn compose_validations(
    validations: &[Validation],
    parts: &Parts,
    variables: &mut Variables,
) -> Result<Value> {
    let (mut entries, mut used) = (Vec::new(), Vec::new());
    for Validation { admits, message } in validations {
        for (admits, message) in for_each_number(admits).iter().zip(for_each_number(message)) {
            let mut for_message = Vec::new();
            let words = parts.with_variables(&message, &mut for_message)?;
            let asks = for_message
                .iter()
                .map(|used| &used.expression)
                .chain([&words])
                .any(|cel| cel.contains(".check("));
            ensure!(!asks, "a message cannot use the authorizer: {message}");
            entries.push(json!({
                "expression": parts.with_variables(admits, &mut used)?,
                "messageExpression": parts.with_variables(&message, &mut used)?, "reason": "Forbidden",
            }));
        }
    }
    Ok(json!({"entries": entries, "variables": variables.add(used)?}))
}

/// The built-in kinds in the form of `ownerKinds`, and the APIs that have no others.
fn kinds() -> Value {
    let kinds = built_in::apis().flat_map(|api| {
        api.kinds.iter().map(|kind| {
            json!({
                "apiVersion": api.api_version(), "kind": kind.kind, "resource": kind.resource,
                "namespaced": kind.namespaced,
            })
        })
    });
    let apis = KUBERNETES.iter().map(|api| format!("{}/{}", api.group, api.version));
    json!({
        "builtIn": kinds.collect::<Vec<_>>(), "completeGroups": COMPLETE_GROUPS,
        "kubernetesApis": apis.collect::<Vec<_>>(),
    })
}
