//! Would this write be admitted, and would it work? `ownerrefs check` and the playground share this.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

mod accounts;
mod batch;
mod collection;
mod files;
mod input;
mod rbac_notes;
mod reason;
mod remarks;
mod strays;
mod validation;

use std::collections::BTreeSet;

use owner_references_policy::{
    cluster::Cluster,
    object::OwnerReference,
    policy::{
        Decision, Request, Rule, evaluate,
        finding::{Cause, Effect},
        response::describe,
    },
};
use ownerrefs_model::{
    recorder::{Exchange, Recorder},
    report::{Finding, Id, Level, Report},
    snapshot::Snapshot,
};

use self::remarks::Harm;
pub use self::{
    accounts::{AccountHint, lacks_grant, meant_account, service_accounts},
    batch::{Batch, combine},
    collection::references_to_look_up,
    files::{Files, undefined_kinds},
    input::{Input, Prepared, review_in},
    remarks::{Note, Remarks},
};

pub struct Verdict {
    pub decision: Decision,
    /// What the policy asked of the cluster.
    pub exchanges: Vec<Exchange>,
    pub remarks: Remarks,
}

/// Asks the policy, which asks `cluster`. `owners` holds what the write's references could mean.
pub async fn check(write: &Prepared<'_>, cluster: &impl Cluster, owners: &Snapshot) -> Verdict {
    let recorder = Recorder::new(cluster);
    let mut decision = evaluate(&write.request, write.settings, &recorder).await;
    let exchanges = recorder.finish();
    let remarks = remarks(write, &mut decision, &exchanges, cluster, owners).await;
    Verdict { decision, exchanges, remarks }
}

/// [`check`], with manifests in a cluster's place.
pub async fn check_against(write: &Prepared<'_>, files: &Files) -> Verdict {
    let manifests = &files.manifests;
    let references = &write.request.new.metadata.owner_references;
    let owners = files.owners(references, write.dependent().namespace);
    let mut verdict = check(write, manifests, &owners).await;
    verdict.remarks.notes.extend(rbac_notes::near_rules(&manifests.rbac, &verdict.decision));
    verdict
}

/// Looks past the `decision`, which took these `exchanges` with `cluster`. It drops the policy's
/// warnings about references that the API server rejects before it would call the policy.
pub async fn remarks(
    write: &Prepared<'_>,
    decision: &mut Decision,
    exchanges: &[Exchange],
    cluster: &impl Cluster,
    owners: &Snapshot,
) -> Remarks {
    let request = &write.request;
    let mut remarks = Remarks { notes: write.notes.clone(), ..Remarks::default() };
    remarks.notes.extend(Note::of_repeats(&write.source.document));
    let is_stored = reason::are_references_stored(request, cluster).await;
    if is_stored {
        let references = stored_references(request, decision);
        validation::judge(write, &references, &mut remarks);
        let (valid, invalid): (Vec<_>, Vec<_>) =
            references.into_iter().partition(validation::is_valid);
        decision.findings.retain(|(effect, finding)| {
            let is_invalid = |name: &String| {
                invalid.iter().any(|it| collection::is_about(finding, it) && it.name == *name)
            };
            *effect != Effect::Warn
                || finding.rule != Rule::InvalidOwners
                || !finding.owners().is_some_and(|owners| owners.names.iter().all(is_invalid))
        });
        collection::judge(write, &valid, decision, owners, &mut remarks);
    }
    let strays = strays::find(write.source, write.object_pointer);
    if decision.is_allowed() && decision.findings.iter().all(|(it, _)| *it == Effect::Audit) {
        let unchecked = reason::nothing_to_check(write, exchanges, is_stored);
        remarks.reason = reason::in_words(unchecked, strays.first(), remarks.harm);
    }
    // The report of a batch has no reason for each object, so its findings and notes must tell.
    if write.batch.is_some() && remarks.harm >= Some(Harm::Deleted) {
        remarks.warnings.iter_mut().for_each(|warning| warning.level = Level::Error);
    }
    let in_reason = usize::from(remarks.reason.is_some() && write.batch.is_none());
    remarks.notes.extend(strays.into_iter().skip(in_reason));
    remarks
}

/// The references as the API server validates them: repaired, and without exact duplicates.
fn stored_references(request: &Request, decision: &Decision) -> Vec<OwnerReference> {
    let mut references = request.new.metadata.owner_references.clone();
    for repair in &decision.repairs {
        references[repair.index].block_owner_deletion = repair.flag;
    }
    let mut seen = BTreeSet::new();
    references.retain(|reference| seen.insert(reference.clone()));
    references
}

/// The verdict as a report. An `Err` says why, if the write is refused only because the cluster did not answer.
pub fn report(write: &Prepared, decision: &Decision, remarks: Remarks) -> Result<Report, String> {
    if let Some(first) = decision.with(Effect::Deny).next()
        && decision.with(Effect::Deny).all(|finding| matches!(finding.cause, Cause::Unchecked(..)))
    {
        return Err(describe(&write.request, write.settings, Effect::Deny, first));
    }
    let objections = decision.findings.iter().map(|(effect, finding)| {
        let (effect, level) = match effect {
            Effect::Deny => (Effect::Deny, Level::Error),
            // Nothing is repaired in a request that is refused.
            Effect::Mutate if !decision.is_allowed() => (Effect::Warn, Level::Warning),
            Effect::Mutate | Effect::Warn => (*effect, Level::Warning),
            Effect::Audit => (Effect::Audit, Level::Note),
        };
        let message = describe(&write.request, write.settings, effect, finding);
        let grant = finding.grant().filter(|it| meant_account(&it.user).is_none());
        let grants = Vec::from_iter(grant.map(Into::into));
        Finding { level, grants, ..write.warning(Id::Rule(finding.rule), message) }
    });
    let patch = decision.json_patch().map(|patch| serde_json::from_str(&patch)).transpose();
    Ok(Report {
        allowed: Some(decision.is_allowed()),
        reason: remarks.reason,
        patch: patch.map_err(|error| error.to_string())?,
        findings: objections.chain(remarks.warnings).collect(),
        notes: remarks.notes.iter().map(ToString::to_string).collect(),
        ..Report::default()
    })
}
