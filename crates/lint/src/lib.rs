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

mod merge;
mod verdict;

use std::collections::BTreeSet;

use anyhow::Result;
use ownerrefs_model::{
    installation::Installation,
    operator_source::OperatorSource,
    report::{Finding, Origin, Report, Summary},
    snapshot::Snapshot,
};

use self::{
    accounts::Accounts,
    code::Code,
    needs::Needs,
    remarks::Remarks,
    stored::{ClusterObjects, StoredReferences},
    verdict::Verdict,
};
pub use self::{
    audit_log::{AuditLog, EventVisitor},
    merge::{RELEASE_NAME, merge_install_methods},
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
    let code = Code::of_all(operators, installations, kinds);
    let (mut report, mut remarks) = (Report::default(), Remarks::default());
    let (mut judged, mut has_operator) = (BTreeSet::new(), false);
    for installation in installations {
        let accounts = Accounts::new(installation, kinds);
        let mut needs = Needs::new(kinds);
        for code in &code {
            code.judge(&accounts, &mut needs, &mut remarks);
        }
        let samples = StoredReferences::new(installation.samples.iter().map(|it| &**it), kinds);
        for references in [&samples].into_iter().chain(cluster.as_ref().map(|it| &it.references)) {
            references.judge(&accounts.all, &mut needs, &mut remarks);
        }
        let tally = audit_log
            .map(|log| log.judge(&accounts, snapshot.is_live, &mut needs, &mut report.notes));
        let tally = tally.transpose()?;

        let (cluster, log) = (cluster.as_ref(), tally.as_ref());
        let doubts = std::mem::take(&mut needs.doubts);
        let verdict = Verdict { accounts: &accounts, code: &code, doubts, cluster, log };
        for mut finding in verdict.findings(needs, &mut remarks) {
            let method = install_method(installation, &finding);
            finding.install_methods.extend(method.filter(|_| installations.len() > 1));
            report.findings.push(finding);
        }
        has_operator = has_operator || verdict.has_operator();
        judged.extend(verdict.judged_users());
        report.repaired.extend(tally.into_iter().flat_map(|tally| tally.repaired));
        remarks.check_bindings(installation);
    }
    remarks.add_to(&mut report, has_operator);
    if judged.is_empty() {
        let note = "there was nothing to judge: no account has a binding or a write in the input";
        report.notes.push(note.into());
    }
    merge::merge_identical(&mut report.findings);
    let mut summary = Summary { accounts_judged: judged.len(), has_operator, ..Summary::default() };
    for source in operators {
        *summary.languages.entry(source.language).or_default() += source.files;
    }
    report.summary = Some(summary);
    Ok(report)
}

/// The charts and kustomizations of the installation, or else the file with the account's rules.
fn install_method(installation: &Installation, finding: &Finding) -> Option<String> {
    if !installation.rendered_from.is_empty() {
        return Some(installation.rendered_from.join(" with "));
    }
    let rules = finding.evidence.iter().find(|it| it.from == Origin::Rules)?;
    Some(rules.location.as_ref()?.file.to_string())
}
