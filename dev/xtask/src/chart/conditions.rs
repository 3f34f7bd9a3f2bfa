//! The match conditions, which decide in the API server whether a request reaches a policy.
//!
//! Conditions are joined by "and", so all the rules of a policy must share one expression. A policy with its default
//! rules gets an expression of just those. Any other gets an expression that skips each rule that `settings.rules` lacks.
//!
//! The API server meters each step of an expression, which makes steps slow. So the commonest write of controllers, a
//! create with one owner, takes a short cut past everything that compares references.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use owner_references_policy::policy::request::Operation;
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
        let linked = homes.shared.inline(&format!("once(references, {cel})"), &[]);
        let Inlined { expression, settings } = linked.with_context(|| format!("in {name}"))?;
        Ok(Self { name, only_with, settings, expression })
    }
}

/// A rule or a notice, as the match conditions see it.
struct Member<'a> {
    id: &'a str,
    definitions: Definitions,
    could_object: &'a str,
    /// What `could_object` comes to for a create with one owner.
    short_cut: Option<&'a str>,
    sees_creates: bool,
    checks: Option<&'a str>,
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
        short_cut: kubernetes
            .and_then(|it| it.short_cut.as_deref())
            .or(conditions.short_cut.as_deref()),
        sees_creates: home.rule.operations().contains(&Operation::Create),
        checks: conditions.checks.as_deref(),
        spares_administrators: conditions.spares_administrators,
    }];
    if let Some(notice) = home.notice() {
        members.push(Member {
            id: &notice.id,
            definitions: homes.definitions_of(home)?,
            could_object: &notice.could_object,
            short_cut: notice.short_cut.as_deref(),
            sees_creates: true,
            checks: None,
            spares_administrators: false,
        });
    }
    Ok(members)
}

impl Member<'_> {
    /// Whether the member's `could_object` has to be evaluated even for a write that takes the short cut.
    fn stands_apart(&self) -> bool {
        self.sees_creates && self.short_cut.is_none()
    }
}

/// The members that share the conditions of one policy.
struct Members<'a> {
    all: Vec<Member<'a>>,
    skips_rules: bool,
}

impl Members<'_> {
    /// The authorizer checks of each member that counts them.
    fn counts_of_checks(&self) -> Result<Vec<String>> {
        let mut counts = Vec::new();
        for (member, checks) in self.all.iter().filter_map(|it| Some((it, it.checks?))) {
            let count = member.definitions.inline(checks, &EVALUATED_ONCE)?.expression;
            counts.push(match self.skips_rules {
                true => format!("(!('{}' in settings.rules) ? 0 :\n{count})", member.id),
                false => format!("({count})"),
            });
        }
        Ok(counts)
    }

    /// The finished `could_object` or `short_cut` of each member for which `pick` returns one.
    fn tests(&self, pick: impl Fn(&Member) -> Option<String>) -> Result<Vec<String>> {
        let counts = self.counts_of_checks()?;
        let other_checks = if counts.is_empty() { "0".into() } else { counts.join(" +\n") };
        let finished = |(member, cel): (&Member, String)| {
            let definitions = member.definitions.with([("otherChecks", &other_checks)])?;
            let own = definitions.inline(&cel, &EVALUATED_ONCE);
            let own = own.with_context(|| format!("in the rule {}", member.id))?.expression;
            Ok(match self.skips_rules {
                true => format!("('{}' in settings.rules && (\n{own}))", member.id),
                false => format!("({own})"),
            })
        };
        self.all.iter().filter_map(|it| Some((it, pick(it)?))).map(finished).collect()
    }

    /// A short cut may use both checks, so every member that checks anything on a create must have one.
    fn has_short_cut(&self) -> bool {
        self.all.iter().any(|it| it.short_cut.is_some())
            && !self.all.iter().any(|it| it.stands_apart() && it.checks.is_some())
    }

    fn a_rule_could_object(&self) -> Result<String> {
        let (counts, has_short_cut) = (self.counts_of_checks()?, self.has_short_cut());
        let is_apart = |member: &Member| has_short_cut && member.stands_apart();
        let too_many = format!("{} > {MOST_CHECKS}", counts.join(" +\n"));
        let mut general = Vec::from_iter((counts.len() > MOST_CHECKS).then_some(too_many));
        general.extend(self.tests(|it| (!is_apart(it)).then(|| it.could_object.into()))?);
        if !has_short_cut {
            return Ok(format!("!isReview && (\n{})", comparing_references(&general)));
        }
        let short = self.tests(|it| it.short_cut.map(Into::into))?.join(" ||\n");
        let mut any = self.tests(|it| is_apart(it).then(|| it.could_object.into()))?;
        any.push(format!("(createsWithOneOwner ?\n{short} :\n{})", comparing_references(&general)));
        Ok(format!("!isReview && (\n{})", any.join(" ||\n")))
    }

    /// A rule that takes the checks which the others leave may need more checks than it gets. So a second condition
    /// lets administrators pass with their whole identity, however many owners there are of whatever kind.
    fn not_an_administrator(&self) -> Result<Option<String>> {
        if !self.all.iter().any(|it| it.spares_administrators && it.checks.is_none()) {
            return Ok(None);
        }
        let mut tests = vec!["!referencesMayChange".to_owned()];
        tests.extend(self.tests(|it| (!it.spares_administrators).then(|| it.could_object.into()))?);
        tests.push("!checkOnAllFinalizers(authorizer).allowed()".into());
        // The short cut has a check to spare, and asks the same question itself.
        let short = if self.has_short_cut() { "createsWithOneOwner ||\n" } else { "" };
        Ok(Some(format!("{short}{}", comparing_references(&tests))))
    }
}

/// Whether any of `tests` holds. The tests may compare the references with the stored ones.
fn comparing_references(tests: &[String]) -> String {
    format!("once(storedReferences, referencesMayChange, {})", tests.join(" ||\n"))
}

fn of_rules(
    engine: Engine,
    rules: &[String],
    skips_rules: bool,
    homes: &Homes,
) -> Result<Vec<Condition>> {
    let mut all = Vec::new();
    for home in &homes.rules {
        all.extend(members(engine, home, homes)?);
    }
    all.retain(|member| rules.iter().any(|id| id == member.id));
    let members = Members { all, skips_rules };
    let mut conditions =
        vec![Condition::new("a-rule-could-object", "", &members.a_rule_could_object()?, homes)?];
    if let Some(cel) = members.not_an_administrator()? {
        conditions.push(Condition::new("not-an-administrator", "", &cel, homes)?);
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

    #[test]
    fn the_short_cut_is_left_out_if_a_rule_without_one_checks_on_a_create() {
        let member = |short_cut, checks| Member {
            id: "rule",
            definitions: Definitions::default(),
            could_object: "true",
            short_cut,
            sees_creates: true,
            checks,
            spares_administrators: false,
        };
        let beside = |checks| {
            let all = vec![member(Some("false"), None), member(None, checks)];
            let cel = Members { all, skips_rules: false }.a_rule_could_object().unwrap();
            cel.contains("createsWithOneOwner")
        };
        assert!(beside(None) && !beside(Some("1")));
    }
}
