//! `ownerrefs lint`: which accounts would be refused if the policy were enforced?
//!
//! Each installation is judged alone. Its `accounts` are compared with the evidence from the
//! operator's `code`, from `stored` objects and from the `audit_log`, and each missing permission is
//! collected in `needs`. The `verdict` adds the `guesses` from RBAC that the evidence has not ruled
//! out, and the `dead_rules`. What could not be judged goes into `remarks`.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

// Each module imports only from those above it.
mod accounts;

mod remarks;

mod needs;

mod audit_log;
mod code;
mod dead_rules;
mod guesses;
mod stored;

mod verdict;

use std::collections::BTreeSet;

use anyhow::Result;
use ownerrefs_model::{
    installation::Installation,
    operator_source::OperatorSource,
    report::{Finding, Report, Summary},
    snapshot::Snapshot,
};

pub use self::audit_log::{AuditLog, EventVisitor};
use self::{
    accounts::Accounts,
    code::Code,
    needs::Needs,
    remarks::{Doubts, Remarks},
    stored::{ClusterObjects, StoredReferences},
    verdict::Verdict,
};

/// Judges each of the `installations`. The `snapshot` has the known kinds, and a cluster's objects if
/// one was read. A cluster or an `audit_log` shows one state of RBAC, so it takes one installation.
pub fn lint(
    snapshot: &Snapshot,
    installations: &[Installation],
    operators: &[OperatorSource],
    audit_log: Option<&AuditLog>,
) -> Result<Report> {
    let kinds = &snapshot.kinds;
    let cluster = snapshot.is_live.then(|| ClusterObjects::new(snapshot));
    let code: Vec<_> = operators.iter().map(|it| Code::new(it, installations, kinds)).collect();
    let (mut report, mut remarks) = (Report::default(), Remarks::default());
    let mut judged = BTreeSet::new();
    for installation in installations {
        let accounts = Accounts::new(installation);
        let (mut needs, mut doubts) = (Needs::new(kinds), Doubts::default());
        for code in &code {
            code.judge(&accounts, &mut needs, &mut doubts, &mut remarks);
        }
        let samples = StoredReferences::new(installation.samples.iter().map(|it| &**it), kinds);
        for references in [&samples].into_iter().chain(cluster.as_ref().map(|it| &it.references)) {
            references.judge(&accounts.all, &mut needs, &mut doubts, &mut remarks);
        }
        let tally = audit_log
            .map(|log| log.judge(&accounts, snapshot.is_live, &mut needs, &mut report.notes));
        let tally = tally.transpose()?;

        let (cluster, log) = (cluster.as_ref(), tally.as_ref());
        let verdict = Verdict { accounts: &accounts, code: &code, doubts, cluster, log };
        report.findings.extend(verdict.findings(needs, &mut remarks));
        judged.extend(verdict.judged_users());
        report.repaired.extend(tally.into_iter().flat_map(|tally| tally.repaired));
        remarks.check_bindings(installation);
    }
    report.notes.extend(remarks.notes());
    if judged.is_empty() {
        let note = "there was nothing to judge: no account has a binding or a write in the input";
        report.notes.push(note.into());
    }
    merge(&mut report.findings);
    report.summary = Some(Summary { accounts_judged: judged.len(), ..Summary::default() });
    Ok(report)
}

/// Sorts by location, and makes one finding of what several installations have in common.
fn merge(findings: &mut Vec<Finding>) {
    findings.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
    findings.dedup_by(|later, first| {
        let is_same = (&later.location, &later.message, later.likelihood)
            == (&first.location, &first.message, first.likelihood);
        if is_same {
            later.evidence.retain(|it| !first.evidence.contains(it));
            later.grants.retain(|it| !first.grants.contains(it));
            first.evidence.append(&mut later.evidence);
            first.grants.append(&mut later.grants);
        }
        is_same
    });
}
