//! The rules as Kubernetes' own admission policies, for `engine: kubernetes`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    conditions, each_owner,
    homes::{Home, Homes, Kubernetes, Validation},
    plan::{Engine, Form},
};
use crate::cel::{self, Definitions, Needs, Variable};

/// A rule or a notice.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Member {
    id: String,
    /// The key of the variables that this member has in common with the others that can share its policy.
    shares: String,
    forms: BTreeMap<Form, Part>,
    /// For a policy that warns. Its last variable lists the member's entries of the audit annotation `grants`.
    grants: Option<Part>,
}

/// What a member adds to a policy.
#[derive(Clone, Default, Serialize)]
struct Part {
    settings: BTreeSet<String>,
    variables: Vec<String>,
    validations: Vec<Value>,
    mutations: Vec<Value>,
}

/// The CEL of each variable, by `Member::shares` and by name.
#[derive(Default, Serialize)]
struct Variables(BTreeMap<String, BTreeMap<String, String>>);

impl Variables {
    /// A part with the variables and settings that `needs` holds.
    fn part(&mut self, shares: &str, needs: Needs) -> Result<Part> {
        let mut variables = Vec::new();
        for Variable { name, expression } in needs.variables {
            let known = self
                .0
                .entry(shares.into())
                .or_default()
                .entry(name.clone())
                .or_insert(expression.clone());
            ensure!(*known == expression, "another rule gives `{name}` another meaning");
            variables.push(name);
        }
        Ok(Part { settings: needs.settings, variables, ..Part::default() })
    }
}

pub fn of(homes: &Homes) -> Result<Value> {
    let (mut variables, mut members) = (Variables::default(), Vec::new());
    let mut rules = Vec::from_iter(
        homes.rules.iter().filter_map(|it| Some((it, it.file.kubernetes.as_ref()?))),
    );
    // The requester is told only the first refusal. As in the plugin, rights to the object itself come first.
    rules.sort_by_key(|(home, _)| {
        home.file.conditions.as_ref().is_none_or(|it| it.checks.is_none())
    });
    for (home, kubernetes) in rules {
        let of_rule = members_of(home, kubernetes, homes, &mut variables);
        members.extend(of_rule.with_context(|| format!("in the rule {}", home.rule.id()))?);
    }

    let conditions = conditions::of(Engine::Kubernetes, homes)?;
    let mut all = json!(conditions);
    for (place, set) in conditions.rule_sets.iter().enumerate() {
        let granting =
            members.iter().filter(|it| it.grants.is_some() && set.rules.contains(&it.id));
        let written = &mut all["ruleSets"][place];
        written["grants"] = json!(grants_annotation(&Vec::from_iter(granting))?);
        written["ignores"] = json!(ignored_by_all(&set.rules, homes));
    }
    (all["members"], all["variables"]) = (json!(members), json!(variables));
    Ok(all)
}

fn members_of(
    home: &Home,
    kubernetes: &Kubernetes,
    homes: &Homes,
    variables: &mut Variables,
) -> Result<Vec<Member>> {
    let (id, definitions) = (home.rule.id(), homes.definitions_of(home)?);
    let shares = if home.file.only_for.is_empty() { "shared" } else { id };
    let mut validations =
        if kubernetes.judges_owners { each_owner::validations() } else { Vec::new() };
    validations.extend_from_slice(&kubernetes.validations);

    let mut part_of = |validations: &[Validation], or: Option<&str>, mut needs: Needs| {
        let linked = validations.iter().map(|it| validation(it, or, &definitions, &mut needs));
        let validations = linked.collect::<Result<_>>()?;
        anyhow::Ok(Part { validations, ..variables.part(shares, needs)? })
    };
    let validating = part_of(&validations, None, Needs::default())?;
    let awaiting = match is_repair_awaited(homes)?.filter(|_| home.file.depends_on_repair) {
        Some((is_awaited, needs)) => part_of(&validations, Some(&is_awaited), needs)?,
        None => validating.clone(),
    };
    let mut members = Vec::new();
    if let Some(notice) = &kubernetes.notice {
        let forms =
            [(Form::Validating, part_of(&notice.validations, None, Needs::default())?)].into();
        members.push(Member { id: notice.id.clone(), shares: shares.into(), forms, grants: None });
    }

    let mut forms =
        BTreeMap::from([(Form::Validating, validating), (Form::AwaitingRepair, awaiting)]);
    if let Some(repair) = &kubernetes.repair {
        let mut needs = Needs::default();
        let expression = definitions.with_variables(&repair.patch, &mut needs)?;
        let mutations =
            vec![json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}})];
        forms.insert(Form::Repairing, Part { mutations, ..variables.part(shares, needs)? });
    }
    let grants = kubernetes.grants.as_ref().map(|cel| {
        let (name, mut needs) = (format!("{id}Grants"), Needs::default());
        ensure_no_check(cel, &definitions)?;
        definitions.with([(&name, cel)])?.with_variables(&name, &mut needs)?;
        variables.part(shares, needs)
    });
    members.insert(
        0,
        Member { id: id.into(), shares: shares.into(), forms, grants: grants.transpose()? },
    );
    Ok(members)
}

/// The expression for whether the repair would cure the write, with what that expression needs.
fn is_repair_awaited(homes: &Homes) -> Result<Option<(String, Needs)>> {
    let mut repairs = homes
        .rules
        .iter()
        .filter_map(|it| Some((it, it.file.kubernetes.as_ref()?.repair.as_ref()?)));
    let Some((home, repair)) = repairs.next() else { return Ok(None) };
    let mut needs = Needs::default();
    let expression = homes.definitions_of(home)?.with_variables(&repair.is_awaited, &mut needs)?;
    Ok(Some((expression, needs)))
}

/// An entry of `validations`, which also admits if the finished expression `or` holds.
fn validation(
    Validation { admits, message }: &Validation,
    or: Option<&str>,
    definitions: &Definitions,
    needs: &mut Needs,
) -> Result<Value> {
    ensure_no_check(message, definitions)?;
    let mut expression = definitions.with_variables(admits, needs)?;
    if let Some(or) = or {
        expression = format!("({expression}) || {or}");
    }
    let message = definitions.with_variables(message, needs)?;
    Ok(json!({"expression": expression, "messageExpression": message, "reason": "Forbidden"}))
}

/// The API server gives no authorizer to a message or an audit annotation.
fn ensure_no_check(cel: &str, definitions: &Definitions) -> Result<()> {
    let mut needs = Needs::default();
    let own = definitions.with_variables(cel, &mut needs)?;
    let mut all = needs.variables.iter().map(|variable| &variable.expression).chain([&own]);
    ensure!(all.all(|cel| !cel.contains(".check(")), "this cannot use the authorizer: {cel}");
    Ok(())
}

/// The API server's own annotation keeps only the first failure of a request, so a policy that warns writes its own.
fn grants_annotation(members: &[&Member]) -> Result<Option<Value>> {
    let names =
        Vec::from_iter(members.iter().filter_map(|it| it.grants.as_ref()?.variables.last()));
    if names.is_empty() {
        return Ok(None);
    }
    let sum = Vec::from_iter(names.iter().map(|name| format!("variables.{name}"))).join(" + ");
    let expression =
        format!("[{sum}]\n.map(all, size(all) == 0 ? '' : '[' + all.join(',') + ']')[0]");
    cel::check(&expression)?;
    Ok(Some(json!({"variables": names, "expression": expression})))
}

/// The resources that none of the `rules` looks at. Leaving them out spares the API server all work.
fn ignored_by_all(rules: &[String], homes: &Homes) -> Vec<Value> {
    let is_among = |home: &&Home| {
        rules.iter().any(|id| id == home.rule.id() || home.notice().is_some_and(|it| it.id == *id))
    };
    let homes = Vec::from_iter(homes.rules.iter().filter(is_among));
    let Some(first) = homes.first().filter(|it| it.file.only_for.is_empty()) else {
        return Vec::new();
    };
    let mut subresources = first.rule.ignored_subresources();
    subresources
        .retain(|it| homes.iter().all(|home| home.rule.ignored_subresources().contains(it)));
    let reviews =
        ["authentication.k8s.io", "authorization.k8s.io"].map(|group| (group, "*".to_owned()));
    let subresources =
        subresources.iter().map(|[group, resource, name]| (*group, format!("{resource}/{name}")));
    let all = reviews.into_iter().chain(subresources);
    all.map(|(group, resource)| json!({"group": group, "resource": resource})).collect()
}
