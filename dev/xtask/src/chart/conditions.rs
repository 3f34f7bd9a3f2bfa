//! The match conditions, which decide in the API server whether a request reaches a policy.
//!
//! Conditions are joined by "and", so all the rules of a policy must share one expression. A policy with its default
//! rules gets an expression of just those. Any other gets an expression that skips each rule that `settings.rules` lacks.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Serialize;

use super::{
    homes::{Home, Homes},
    plan::{self, Engine, Situation},
};
use crate::cel::{Definitions, Inlined};

/// The values that most rules use several times.
const EVALUATED_ONCE: [&str; 3] = ["references", "storedReferences", "referencesMayChange"];
/// One match condition can afford this many authorizer checks.
const MOST_CHECKS: usize = 2;

/// The name and CEL of each condition that holds for any rule, and the setting without which a policy lacks the condition.
const COMMON: [[&str; 3]; 4] = [
    ["in-an-enforced-namespace", "isInEnforcedNamespace", "enforcedNamespaces"],
    ["not-exempt", "!isExempt", "hasExemptions"],
    ["not-skipped", "!isSkipped", "skipResources"],
    ["references-are-complete", "referencesAreComplete", "mutates"],
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AllConditions {
    conditions: Vec<Condition>,
    /// The chart takes the first set that serves a policy's rules.
    pub rule_sets: Vec<RuleSet>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RuleSet {
    pub rules: Vec<String>,
    /// Whether the set also serves a policy that has only some of the rules.
    skips_rules: bool,
    conditions: Vec<Condition>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    name: &'static str,
    only_with: &'static str,
    settings: BTreeSet<String>,
    expression: String,
}

impl Condition {
    fn new(name: &'static str, only_with: &'static str, cel: &str, homes: &Homes) -> Result<Self> {
        let linked = homes.shared.inline(cel, &EVALUATED_ONCE, &[]);
        let Inlined { expression, settings } = linked.with_context(|| format!("in {name}"))?;
        Ok(Self { name, only_with, settings, expression })
    }
}

/// A rule or a notice, as the match conditions see it.
struct Member<'a> {
    id: &'a str,
    definitions: Definitions,
    could_object: &'a str,
    checks: Option<&'a str>,
    evaluated_once: Vec<&'a str>,
    spares_administrators: bool,
}

pub fn of(engine: Engine, homes: &Homes) -> Result<AllConditions> {
    let conditions =
        COMMON.map(|[name, cel, only_with]| Condition::new(name, only_with, cel, homes));
    let rule_sets = rule_sets(engine, homes).into_iter().map(|(rules, skips_rules)| {
        let conditions = of_rules(engine, &rules, skips_rules, homes)
            .with_context(|| format!("for {rules:?}"))?;
        Ok(RuleSet { rules, skips_rules, conditions })
    });
    Ok(AllConditions {
        conditions: conditions.into_iter().collect::<Result<_>>()?,
        rule_sets: rule_sets.collect::<Result<_>>()?,
    })
}

/// For each policy of the plan, the rules that it has by default, and all the rules that it can have. Smaller sets come first.
fn rule_sets(engine: Engine, homes: &Homes) -> Vec<(Vec<String>, bool)> {
    let mut sets = Vec::new();
    for policy in Situation::ALL.into_iter().flat_map(|it| plan::policies(engine, it, homes)) {
        for only_defaults in [true, false] {
            let taken = policy.takes.iter().filter(|taken| !only_defaults || taken.is_default());
            let rules = Vec::from_iter(taken.map(|taken| taken.rule.clone()));
            let skips_rules = !only_defaults && rules.len() > 1;
            sets.push((rules, skips_rules));
        }
    }
    sets.retain(|(rules, _)| !rules.is_empty());
    sets.sort_by_key(|set| (set.0.len(), set.clone()));
    sets.dedup();
    sets
}

fn members<'a>(engine: Engine, home: &'a Home, homes: &Homes) -> Result<Vec<Member<'a>>> {
    let Some(conditions) = &home.file.conditions else { return Ok(Vec::new()) };
    let kubernetes = home.file.kubernetes.as_ref().filter(|_| engine == Engine::Kubernetes);
    let mut members = vec![Member {
        id: home.rule.id(),
        definitions: homes.definitions_of(home)?,
        could_object: kubernetes
            .and_then(|it| it.could_object.as_ref())
            .unwrap_or(&conditions.could_object),
        checks: conditions.checks.as_deref(),
        evaluated_once: conditions.evaluated_once.iter().map(String::as_str).collect(),
        spares_administrators: conditions.spares_administrators,
    }];
    if let Some(notice) = home.notice() {
        members.push(Member {
            id: &notice.id,
            definitions: homes.definitions_of(home)?,
            could_object: &notice.could_object,
            checks: None,
            evaluated_once: Vec::new(),
            spares_administrators: false,
        });
    }
    Ok(members)
}

fn of_rules(
    engine: Engine,
    rules: &[String],
    skips_rules: bool,
    homes: &Homes,
) -> Result<Vec<Condition>> {
    let mut all = Vec::new();
    for home in &homes.rules {
        all.extend(
            members(engine, home, homes)?
                .into_iter()
                .filter(|it| rules.iter().any(|id| id == it.id)),
        );
    }
    let is_on = |member: &Member| format!("'{}' in settings.rules", member.id);

    let mut counts = Vec::new();
    for (member, checks) in all.iter().filter_map(|it| Some((it, it.checks?))) {
        let count = member.definitions.inline(checks, &[], &EVALUATED_ONCE)?.expression;
        counts.push(match skips_rules {
            true => format!("(!({}) ? 0 :\n{count})", is_on(member)),
            false => format!("({count})"),
        });
    }
    let other_checks = if counts.is_empty() { "0".into() } else { counts.join(" +\n") };

    let (mut any_rule, mut strict_rules, mut takes_spare_checks) = (Vec::new(), Vec::new(), false);
    any_rule
        .extend((counts.len() > MOST_CHECKS).then(|| format!("{other_checks} > {MOST_CHECKS}")));
    for member in &all {
        let definitions = member.definitions.with([("otherChecks", &other_checks)])?;
        let own = definitions.inline(member.could_object, &member.evaluated_once, &EVALUATED_ONCE);
        let own = own.with_context(|| format!("in the rule {}", member.id))?.expression;
        let test = if skips_rules {
            format!("({} && (\n{own}))", is_on(member))
        } else {
            format!("({own})")
        };
        strict_rules.extend((!member.spares_administrators).then(|| test.clone()));
        takes_spare_checks |= member.spares_administrators && member.checks.is_none();
        any_rule.push(test);
    }

    let could_object = format!("!isReview && (\n{})", any_rule.join(" ||\n"));
    let mut conditions = vec![Condition::new("a-rule-could-object", "", &could_object, homes)?];
    // A rule that takes the checks which the others leave may need more checks than it gets. So a second condition
    // lets administrators pass with their whole identity, however many owners there are of whatever kind.
    if takes_spare_checks {
        let tests = [
            &["createsWithOneOwner || !referencesMayChange".into()],
            &strict_rules[..],
            &["!checkOnAllFinalizers(authorizer).allowed()".into()],
        ];
        conditions.push(Condition::new(
            "not-an-administrator",
            "",
            &tests.concat().join(" ||\n"),
            homes,
        )?);
    }
    Ok(conditions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Checkout;

    #[test]
    fn every_policy_of_the_plan_has_a_set_with_all_its_rules() {
        let homes = Homes::read(&Checkout::to_check()).unwrap();
        for engine in [Engine::Kubewarden, Engine::Kubernetes] {
            let sets = of(engine, &homes).unwrap().rule_sets;
            for policy in
                Situation::ALL.into_iter().flat_map(|it| plan::policies(engine, it, &homes))
            {
                let has_all =
                    |set: &RuleSet| policy.takes.iter().all(|it| set.rules.contains(&it.rule));
                assert!(
                    sets.iter()
                        .any(|set| has_all(set) && (set.skips_rules || set.rules.len() == 1))
                );
            }
        }
    }

    #[test]
    fn only_a_rule_that_looks_kinds_up_is_given_the_table() {
        let homes = Homes::read(&Checkout::to_check()).unwrap();
        let reads_kinds = |rules: [&str; 2]| {
            let conditions =
                of_rules(Engine::Kubewarden, &rules.map(Into::into), false, &homes).unwrap();
            Vec::from_iter(conditions.iter().map(|it| it.settings.contains("kinds")))
        };
        assert_eq!(reads_kinds(["blockOwnerDeletion", "changeOwners"]), [true, false]);
        assert_eq!(reads_kinds(["changeOwners", "finalizers"]), [false]);
    }
}
