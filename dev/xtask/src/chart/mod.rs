//! The files under `deploy/chart/files`: a plan of policies, and their finished expressions.
//! The chart's templates only choose from these files, and fill in values.

mod admission_policies;
mod conditions;
mod each_owner;
mod homes;
mod plan;
pub mod resources;

use std::collections::BTreeMap;

use anyhow::Result;
use owner_references_policy::{kinds::built_in, policy::protection::NEVER_PROTECTED};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::{
    homes::{Home, Homes},
    plan::{Engine, Situation},
};
use crate::{Checkout, NOTICE, cel, properties, yaml_file};

const GUARD: &str = "src/policy/rules/cascading_deletion/guard.yaml";

pub fn write(checkout: &mut Checkout, settings_schema: &Value) -> Result<()> {
    let homes = Homes::read(checkout)?;
    let rego = rego(checkout, &homes)?;
    let files = [
        ("plan.yaml", yaml_file(&plan(&homes, settings_schema, &rego))?),
        ("kinds.yaml", yaml_file(&kinds())?),
        ("kubewarden.yaml", yaml_file(&conditions::of(Engine::Kubewarden, &homes)?)?),
        ("kubernetes.yaml", yaml_file(&admission_policies::of(&homes)?)?),
        ("guard.yaml", guard(checkout)?),
        ("gatekeeper.rego", rego),
    ];
    let mut files = files.iter();
    files.try_for_each(|(name, text)| checkout.write(&format!("deploy/chart/files/{name}"), text))
}

fn plan(homes: &Homes, settings_schema: &Value, rego: &str) -> Value {
    let defaults = properties(settings_schema).map(|(key, property)| {
        (key.clone(), property.get("default").cloned().unwrap_or(json!([])))
    });
    let keys = properties(settings_schema).map(|(key, _)| key.as_str()).chain(["readableKinds"]);
    let in_rego = keys.filter(|key| rego.contains(&format!("settings.{key}")));
    let rules = homes.rules.iter().map(|home @ Home { rule, file }| {
        json!({
            "id": rule.id(), "operations": home.operations(), "onlyFor": file.only_for,
            "reads": file.reads, "guard": file.guard,
            "needsAServer": file.kubernetes.is_none() && file.guard.is_none(),
            "settingsMustMatch": file.kubernetes.as_ref().map(|it| &it.settings_must_match),
        })
    });
    let by_situation = |policies: &dyn Fn(Situation) -> Vec<plan::Policy>| {
        json!(BTreeMap::from(Situation::ALL.map(|it| (it, policies(it)))))
    };
    let never_protected =
        NEVER_PROTECTED.map(|[group, _, resource]| json!({"group": group, "resource": resource}));
    json!({
        "defaults": Map::from_iter(defaults), "rules": Vec::from_iter(rules), "situations": Situation::table(),
        "policies": BTreeMap::from(Engine::ALL.map(|engine| (engine, by_situation(&|it| plan::policies(engine, it, homes))))),
        "guards": by_situation(&|it| plan::guards(it, homes)), "neverProtected": never_protected,
        "listedResources": resources::each(), "settingsInRego": Vec::from_iter(in_rego),
    })
}

/// The table that `src/policy/rules/shared/cel/kinds.yaml` describes.
fn kinds() -> BTreeMap<&'static str, BTreeMap<&'static str, Vec<String>>> {
    let mut groups: BTreeMap<_, BTreeMap<_, Vec<String>>> = BTreeMap::new();
    for (api, kind) in
        built_in::apis().flat_map(|api| api.kinds.iter().map(move |kind| (api, kind)))
    {
        let plural = owner_references_policy::kinds::conventional_plural(kind);
        let resource = if plural == kind.to_lowercase() + "s" { "" } else { &plural };
        let head = [resource].into_iter().chain((!api.namespaced).then_some("Cluster"));
        let entry = groups.entry(api.group).or_default().entry(*kind);
        entry.or_insert_with(|| head.map(Into::into).collect()).push(format!("/{}", api.version));
    }
    groups
}

/// The guard's variables are copied as they are, so that their comments reach whoever reviews a manifest.
fn guard(checkout: &Checkout) -> Result<String> {
    #[derive(Deserialize)]
    struct Variable {
        expression: String,
    }

    let variables: Vec<Variable> = checkout.read_yaml(GUARD)?;
    variables.iter().try_for_each(|variable| cel::check(&variable.expression))?;
    Ok(format!("# {NOTICE}\n{}", checkout.read(GUARD)?))
}

fn rego(checkout: &Checkout, homes: &Homes) -> Result<String> {
    let mut rego = format!("# {NOTICE}\n{}", checkout.read("crates/gatekeeper/policy.rego")?);
    for home in &homes.rules {
        if let Some(own) = &home.file.rego {
            rego +=
                &format!("\noperations[{:?}] := {:?}\n\n{own}", home.rule.id(), home.operations());
        }
    }
    Ok(rego)
}
