//! Runs the rules, and turns their findings and the settings into deny, warn or mutate.

use std::borrow::Cow;

use crate::{
    cluster::{Cluster, User},
    finding::{Cause, Finding, Question, Rule, Subject},
    inquiry::Inquiry,
    near_miss,
    object::references_differ,
    repair,
    request::Request,
    rules,
    settings::{Mode, OnHostError, Settings},
    subresources,
};

/// What a finding does to the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The request is refused.
    Deny,
    /// The flags are turned off.
    Mutate,
    /// The requester is warned.
    Warn,
    /// Only the audit log is told.
    Audit,
}

/// A new value for one reference's `blockOwnerDeletion`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Repair {
    /// The reference's place in the request's `metadata.ownerReferences`.
    pub index: usize,
    /// `Some(false)`, or `None` to remove the field.
    pub flag: Option<bool>,
}

/// The outcome of a request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Decision {
    /// Every finding with its effect, in the order of [`Rule::ALL`].
    pub findings: Vec<(Effect, Finding)>,
    /// The flags to turn off, in order. Empty if the request is refused.
    pub repairs: Vec<Repair>,
}

impl Decision {
    /// Whether the request is admitted.
    pub fn is_allowed(&self) -> bool {
        self.with(Effect::Deny).next().is_none()
    }

    /// The findings that have `effect`.
    pub fn with(&self, effect: Effect) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |(has, _)| *has == effect).map(|(_, finding)| finding)
    }

    /// The repairs as a JSON Patch, if there are any.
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

/// Decides on a request.
pub async fn evaluate<C: Cluster>(request: &Request, settings: &Settings, cluster: &C) -> Decision {
    let mut decision = Decision::default();
    let (old, new) = (&request.old.metadata, &request.new.metadata);
    let is_on = |rule| settings.mode(rule) != Mode::Ignore;
    let owners_change = references_differ(&old.owner_references, &new.owner_references);
    let finalizers_go = old.finalizers != new.finalizers
        && (request.resource.is("", "persistentvolumeclaims")
            || !rules::finalizers::removed(request, settings).is_empty());
    let has_templates = !request.new.claim_templates.is_empty();
    if !(owners_change || finalizers_go || has_templates) || settings.exempt.covers(request) {
        return decision;
    }

    let controller =
        has_templates.then(|| User::with_implicit_groups(settings.stateful_set_controller()));
    let inquiry = &mut Inquiry::new(settings, cluster);
    let stored = subresources::stored(inquiry, request).await;
    let owners_change = owners_change && stored.references;
    let judge = |mut finding: Finding| {
        if let Some(doubt) = &stored.doubt {
            finding.cause = doubt.clone().into();
        }
        (effect(settings, &finding), finding)
    };

    let mut findings = Vec::new();
    if owners_change && is_on(Rule::BlockOwnerDeletion) {
        decision.findings = rules::block_owner_deletion::check(inquiry, request)
            .await
            .into_iter()
            .map(judge)
            .collect();
        decision.repairs =
            repair::plan(request, decision.with(Effect::Mutate).filter_map(Finding::owners));
    }
    if owners_change && is_on(Rule::ChangeOwners) {
        let references = match decision.repairs.as_slice() {
            [] => Cow::Borrowed(new.owner_references.as_slice()),
            repairs => Cow::Owned(repair::apply(&new.owner_references, repairs)),
        };
        findings.extend(rules::change_owners::check(inquiry, request, &references).await);
    }
    if let Some(controller) = controller.as_ref().filter(|_| is_on(Rule::ClaimTemplates)) {
        findings.extend(rules::claim_templates::check(inquiry, request, controller).await);
    }
    if owners_change && is_on(Rule::InvalidOwners) {
        findings.extend(rules::invalid_owners::check(inquiry, request).await);
    }
    if stored.finalizers && is_on(Rule::Finalizers) {
        findings.extend(rules::finalizers::check(inquiry, request).await);
    }
    if stored.finalizers && is_on(Rule::ClaimsInUse) {
        findings.extend(rules::claims_in_use::check(inquiry, request).await);
    }
    decision.findings.extend(findings.into_iter().map(judge));

    if !decision.is_allowed() {
        decision.repairs.clear();
        add_near_miss(inquiry, request, &mut decision).await;
    }
    decision
}

fn effect(settings: &Settings, finding: &Finding) -> Effect {
    let repairs_claims = settings.mode(Rule::BlockOwnerDeletion) == Mode::Mutate;
    let mode = match (finding.rule, settings.mode(finding.rule)) {
        // The StatefulSet will work: each claim is repaired as the controller creates it.
        (Rule::ClaimTemplates, _) if repairs_claims => Mode::Warn,
        (_, mode) => mode,
    };
    match (mode, &finding.cause) {
        // On a default install this is every write with a custom owner, and no requester can cure it.
        (Mode::Warn, Cause::Unchecked(Question::KindLookup(_), error))
            if error.is_not_granted() =>
        {
            Effect::Audit
        }
        (Mode::Warn | Mode::Ignore, _) => Effect::Warn,
        (_, Cause::Unchecked(..)) if settings.on_host_error() == OnHostError::Allow => Effect::Warn,
        (Mode::Mutate, Cause::NotPermitted(_) | Cause::KindNotServed(_)) => Effect::Mutate,
        (Mode::Deny | Mode::Mutate, _) => Effect::Deny,
    }
}

/// Spends the extra questions on the first owner that was refused.
async fn add_near_miss<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    request: &'a Request,
    decision: &mut Decision,
) {
    let first = decision.findings.iter_mut().find_map(|judged| match judged {
        (
            Effect::Deny,
            Finding { subject: Subject::Owners(owners), cause: Cause::NotPermitted(grant), .. },
        ) if grant.near_miss.is_none() => Some((grant, owners.names.first()?)),
        _ => None,
    });
    if let Some((grant, name)) = first {
        grant.near_miss = near_miss::find(inquiry, request, grant, name).await;
    }
}
