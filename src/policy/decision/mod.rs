//! Runs the rules, and turns their findings and the settings into deny, warn or mutate.

mod near_miss;
mod subresources;

pub use crate::policy::{finding::Effect, request::repair::Repair};
use crate::{
    cluster::Cluster,
    policy::{
        finding::{Cause, Finding, NotFollowed, Question, Rule},
        request::Request,
        rules::Context,
        settings::{Mode, OnHostError, Settings},
    },
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Decision {
    /// Every finding with its effect, in the order of [`Rule::ALL`].
    pub findings: Vec<(Effect, Finding)>,
    /// The changes to `blockOwnerDeletion`, in order. Empty if the request is refused.
    pub repairs: Vec<Repair>,
}

impl Decision {
    pub fn is_allowed(&self) -> bool {
        self.with(Effect::Deny).next().is_none()
    }

    pub fn with(&self, effect: Effect) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |(has, _)| *has == effect).map(|(_, finding)| finding)
    }

    pub fn json_patch(&self) -> Option<String> {
        let operations = self.repairs.iter().map(|Repair { index, flag }| {
            let path = format!("/metadata/ownerReferences/{index}/blockOwnerDeletion");
            match flag {
                Some(flag) => format!(r#"{{"op":"replace","path":"{path}","value":{flag}}}"#),
                None => format!(r#"{{"op":"remove","path":"{path}"}}"#),
            }
        });
        (!self.repairs.is_empty())
            .then(|| format!("[{}]", operations.collect::<Vec<_>>().join(",")))
    }
}

pub async fn evaluate<C: Cluster>(request: &Request, settings: &Settings, cluster: &C) -> Decision {
    let mut decision = Decision::default();
    let applies = |rule: &Rule| {
        settings.mode(*rule) != Mode::Ignore
            && rule.operations().contains(&request.operation)
            && (rule.definition().applies)(request, settings)
    };
    let rules: Vec<_> = Rule::ALL.iter().copied().filter(applies).collect();
    if rules.is_empty() || settings.exempt.matches(request) {
        return decision;
    }

    let mut context = Context::new(request, settings, cluster);
    let stored = subresources::stored(&mut context).await;
    for rule in rules {
        let definition = rule.definition();
        if !stored.keeps(definition.reads) {
            continue;
        }
        for mut finding in rule.check(&mut context).await {
            if let Some(failed_lookup) = &stored.failed_lookup {
                finding.cause = failed_lookup.clone().into();
            }
            decision.findings.push((effect(settings, &finding), finding));
        }
        let to_repair: Vec<_> =
            decision.with(Effect::Mutate).filter(|finding| finding.rule == rule).collect();
        if let Some(plan) = definition.plan_repairs.filter(|_| !to_repair.is_empty()) {
            context.repairs.extend(plan(request, &to_repair));
        }
    }

    if decision.is_allowed() {
        decision.repairs = context.repairs;
    } else {
        near_miss::add(&mut context, &mut decision.findings).await;
    }
    decision
}

fn effect(settings: &Settings, finding: &Finding) -> Effect {
    let is_cured = finding.rule.is_cured_by_repair() && settings.is_mutating();
    let mode = if is_cured { Mode::Warn } else { settings.mode(finding.rule) };
    match (mode, &finding.cause) {
        // On a default install this is every write with a custom owner, and no requester can cure it.
        (Mode::Warn, Cause::Unchecked(Question::KindLookup(_), error))
            if error.is_not_granted() =>
        {
            Effect::Audit
        }
        (_, Cause::NotFollowed(NotFollowed { is_routine: true, .. })) => Effect::Audit,
        (Mode::Warn | Mode::Ignore, _) | (_, Cause::NotFollowed(_)) => Effect::Warn,
        (_, Cause::Unchecked(..)) if settings.on_host_error() == OnHostError::Allow => Effect::Warn,
        (Mode::Mutate, Cause::NotPermitted(_) | Cause::KindNotServed(_)) => Effect::Mutate,
        (Mode::Deny | Mode::Mutate, _) => Effect::Deny,
    }
}
