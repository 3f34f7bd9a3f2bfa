//! What the chart knows of the rules, from each rule's `engines.yaml` and from the core.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use owner_references_policy::{
    kinds::built_in::{self, COMPLETE_GROUPS, KUBERNETES},
    policy::{Rule, request::Operation},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Checkout, NOTICE,
    cel::{Parts, Variable, for_each_number},
    properties, yaml_file,
};

const SHARED: &str = "src/policy/rules/shared/cel";

/// The parts of `conditions.yaml` that the chart puts together.
const FRAMES: [&str; 14] = [
    "exemptGroupByName",
    "exemptGroupByPattern",
    "exemptNamespaceByName",
    "exemptNamespaceByPattern",
    "exemptUserByName",
    "exemptUserByPattern",
    "inNamespaces",
    "notAnAdministrator",
    "unlessACollector",
    "unlessAReview",
    "unlessMalformed",
    "unlessSkipped",
    "withKinds",
    "withShortCut",
];

/// A rule's `engines.yaml`. docs/developing.md describes the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Home {
    only_for: Option<Value>,
    only_for_kinds_of: Option<String>,
    #[serde(default)]
    further_policies: Vec<FurtherPolicy>,
    follows_kinds_of: Option<Vec<String>>,
    #[serde(default)]
    follows: Vec<Value>,
    #[serde(default)]
    lists: Vec<Value>,
    gets_kinds_of: Option<String>,
    #[serde(default)]
    depends_on_repair: bool,
    #[serde(default)]
    parts: BTreeMap<String, String>,
    conditions: Conditions,
    /// The key is required, so that a rule which CEL cannot judge has to say so.
    #[serde(deserialize_with = "Option::deserialize")]
    kubernetes: Option<Kubernetes>,
    rego: String,
}

/// A policy that shows a rule more than its own does.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FurtherPolicy {
    name: String,
    object_selector: Option<Value>,
    #[serde(default)]
    fails_open: bool,
    /// Set if only a server can judge what this policy is shown.
    could_object: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Conditions {
    checks: Option<String>,
    could_object: String,
    could_object_on_short_cut: Option<String>,
    #[serde(default)]
    spares_administrators: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kubernetes {
    #[serde(default)]
    settings_must_match: BTreeMap<String, String>,
    validations: Vec<Validation>,
    grants: Option<String>,
    warned: Option<String>,
    repair: Option<Repair>,
    notice: Option<Notice>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Repair {
    patch: String,
    is_awaited: String,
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
    for file in ["request", "kinds", "owner_rights", "protection", "words"] {
        shared = shared.with(&checkout.read_yaml(&format!("{SHARED}/{file}.yaml"))?);
    }
    let for_conditions =
        shared.clone().with(&checkout.read_yaml(&format!("{SHARED}/conditions.yaml"))?);
    let guesses = checkout.read_yaml(&format!("{SHARED}/guesses.yaml"))?;

    let (mut rules, mut variables) = (Vec::new(), BTreeMap::<&str, Variables>::new());
    let mut rego = format!("# {NOTICE}\n{}", checkout.read("crates/gatekeeper/policy.rego")?);
    for &rule in Rule::ALL {
        let file = format!("src/policy/rules/{}/engines.yaml", rule.home());
        let home: Home = checkout.read_yaml(&file)?;
        let operations = operations_of(&[rule]);
        // CEL's `object` is null on a DELETE, so these rules get policies of their own.
        let judges_deletions = rule.operations().contains(&Operation::Delete);
        ensure!(
            !judges_deletions || operations.len() == 1,
            "{file}: DELETE needs a rule of its own"
        );
        // A rule for one resource gets a policy of its own, and so variables of its own.
        let scope = if home.only_for.is_some() { rule.id() } else { "shared" };
        let mut own = home.parts.clone();
        own.insert("ruleId()".into(), format!("'{}'", rule.id()));
        let (inlined, named) = (for_conditions.clone().with(&own), shared.clone().with(&own));
        let kubernetes = home.kubernetes.as_ref().map(|kubernetes| {
            let (guessing, variables) =
                (inlined.clone().with(&guesses), variables.entry(scope).or_default());
            let mut composed = compose_kubernetes(rule, kubernetes, &guessing, &named, variables)?;
            composed["conditions"] = compose_conditions(rule, &home.conditions, &guessing)?;
            anyhow::Ok(composed)
        });
        let ignored = rule.ignored_subresources().into_iter().map(|[group, resource, name]| {
            json!({"group": group, "resource": format!("{resource}/{name}")})
        });
        let further = home.further_policies.iter().map(|policy| {
            let could_object = policy.could_object.as_ref().map(|cel| inlined.inline(cel));
            Ok(json!({
                "name": policy.name, "objectSelector": policy.object_selector,
                "failsOpen": policy.fails_open, "couldObject": could_object.transpose()?,
            }))
        });
        rules.push(json!({
            "id": rule.id(), "isCuredByRepair": rule.is_cured_by_repair(), "onlyFor": home.only_for,
            "operations": operations, "judgesDeletions": judges_deletions,
            "ignores": Vec::from_iter(ignored), "dependsOnRepair": home.depends_on_repair,
            "onlyForKindsOf": home.only_for_kinds_of, "furtherPolicies": further.collect::<Result<Vec<_>>>()?,
            "followsKindsOf": home.follows_kinds_of, "follows": home.follows,
            "lists": home.lists, "getsKindsOf": home.gets_kinds_of, "variables": scope,
            "conditions": compose_conditions(rule, &home.conditions, &inlined).context(file.clone())?,
            "kubernetes": kubernetes.transpose().context(file)?,
        }));
        rego += &format!("\noperations[{:?}] := {operations:?}\n\n{}", rule.id(), home.rego);
    }

    let frames: Map<_, _> = FRAMES
        .into_iter()
        .map(|name| Ok((name.into(), for_conditions.inline_part(name)?.into())))
        .collect::<Result<_>>()?;
    let defaults = properties(settings_schema).map(|(key, property)| {
        (key.clone(), property.get("default").cloned().unwrap_or(json!([])))
    });
    let keys = properties(settings_schema).map(|(key, _)| key);
    let in_rego = keys.filter(|key| rego.contains(&format!("settings.{key}")));
    let facts = json!({
        "rules": rules, "frames": frames, "variables": variables,
        "defaults": Map::from_iter(defaults), "settingsInRego": Vec::from_iter(in_rego),
    });
    checkout.write("deploy/chart/files/rules.yaml", &yaml_file(&facts)?)?;
    checkout.write("deploy/chart/files/kinds.yaml", &yaml_file(&kinds())?)?;
    checkout.write("deploy/chart/files/gatekeeper.rego", &rego)
}

/// The operations that any of `rules` is shown, as Kubernetes spells them.
pub fn operations_of(rules: &[Rule]) -> Vec<String> {
    let all = [Operation::Create, Operation::Update, Operation::Delete, Operation::Connect];
    let shown = all.iter().filter(|it| rules.iter().any(|rule| rule.operations().contains(it)));
    shown.map(|operation| format!("{operation:?}").to_uppercase()).collect()
}

fn compose_conditions(rule: Rule, conditions: &Conditions, parts: &Parts) -> Result<Value> {
    let Conditions { checks, could_object, could_object_on_short_cut, spares_administrators } =
        conditions;
    let on_short_cut = Some(could_object_on_short_cut.as_ref().unwrap_or(could_object))
        .filter(|_| rule.operations().contains(&Operation::Create));
    Ok(json!({
        "checks": checks.as_ref().map(|checks| parts.inline(checks)).transpose()?,
        "couldObject": parts.inline(could_object)?,
        "couldObjectOnShortCut": on_short_cut.map(|form| parts.inline(form)).transpose()?,
        "barsShortCut": on_short_cut.map(|form| parts.uses(form, "kinds")).transpose()?,
        "sparesAdministrators": spares_administrators,
        "usesKinds": parts.uses(could_object, "kinds")?,
        "usesOtherChecks": parts.uses(could_object, "otherChecks")?,
    }))
}

fn compose_kubernetes(
    rule: Rule,
    Kubernetes { settings_must_match, validations, grants, warned, repair, notice }: &Kubernetes,
    inlined: &Parts,
    named: &Parts,
    variables: &mut Variables,
) -> Result<Value> {
    let mut composed = json!({
        "settingsMustMatch": settings_must_match, "validating": compose_validations(validations, named, variables)?,
    });
    let repair = repair.as_ref();
    for (key, expression) in [
        ("grants", grants.as_ref()),
        ("warned", warned.as_ref()),
        ("patch", repair.map(|repair| &repair.patch)),
        ("awaitsRepair", repair.map(|repair| &repair.is_awaited)),
    ] {
        let Some(expression) = expression else { continue };
        let mut used = Vec::new();
        let cel = named.with_variables(expression, &mut used)?;
        composed[key] = json!({"expression": cel, "variables": variables.add(used)?});
    }
    for annotation in grants.iter().chain(warned) {
        ensure_no_check(annotation, named)?;
    }
    if let Some(Notice { conditions, validations }) = notice {
        composed["notice"] = json!({
            "conditions": compose_conditions(rule, conditions, inlined)?,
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
            ensure_no_check(&message, parts)?;
            entries.push(json!({
                "expression": parts.with_variables(admits, &mut used)?,
                "messageExpression": parts.with_variables(&message, &mut used)?, "reason": "Forbidden",
            }));
        }
    }
    Ok(json!({"entries": entries, "variables": variables.add(used)?}))
}

/// The API server gives no authorizer to a message or an audit annotation.
fn ensure_no_check(expression: &str, parts: &Parts) -> Result<()> {
    let mut used = Vec::new();
    let cel = parts.with_variables(expression, &mut used)?;
    let mut all = used.iter().map(|variable| &variable.expression).chain([&cel]);
    ensure!(
        all.all(|cel| !cel.contains(".check(")),
        "this cannot use the authorizer: {expression}"
    );
    Ok(())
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
