//! `ownerrefs lint`.

use std::cell::RefCell;

use anyhow::{Result, bail, ensure};
use owner_references_policy::cluster::{Cluster, User};
use ownerrefs_kube::Live;
use ownerrefs_lint::{AuditLog, EventVisitor, RELEASE_NAME};
use ownerrefs_model::{
    kinds::{Kinds, Served},
    rbac::{GROUP, Rbac},
    report::{Command, Finding, Likelihood, MissingGrant, Report},
    snapshot::{Gap, Snapshot, Unread},
    words::some_of,
    write::requester,
};

use crate::{
    accepted,
    arguments::{Common, Lint},
    excerpt,
    sources::{
        audit_log,
        cluster::{self, Reader},
        input,
        manifests::Inputs,
        operators,
    },
};

const UNREAD_DEPENDENCIES: &str = "dependencies that are not vendored were not read, and a library can make a reference too: \
    --audit-log shows what the operator really writes";

pub async fn run(arguments: &Lint, common: &Common, least: Likelihood) -> Result<Report> {
    let Lint { paths, sources, audit_logs, .. } = arguments;
    let acceptances = accepted::read(arguments.config.as_deref(), paths)?;
    let mut inputs = Inputs::read(paths, common)?;
    let (mut snapshot, mut rbac, mut notes) = (Snapshot::default(), Rbac::built_in(), Vec::new());
    snapshot.kinds = Kinds::with_definitions(&inputs.catalog);
    let mut cluster = None;
    if arguments.live {
        let reader = cluster.insert(Reader::connect(common).await?);
        rbac = reader.rbac().await?;
        snapshot = read_cluster(reader, snapshot.kinds, &mut notes).await?;
    }
    let installations = inputs.installations(rbac, arguments.live || !audit_logs.is_empty());
    let resources = operators::resources(&installations, &snapshot.kinds);
    let operators = operators::read(sources, paths, &resources, &mut inputs.notes)?;
    let partly_read = RefCell::new(Vec::new());
    let stream = |visit: &mut EventVisitor| -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for path in audit_logs {
            let gaps = audit_log::read(path, visit)?;
            partly_read.borrow_mut().extend((!gaps.is_empty()).then(|| input::name_of(path)));
            notes.extend(gaps);
        }
        Ok(notes)
    };
    let judged_as = arguments.user.as_deref().map(|name| requester(name, &arguments.groups));
    let log = (!audit_logs.is_empty()).then_some(AuditLog { stream: &stream, judged_as });

    let mut report = ownerrefs_lint::lint(&snapshot, &installations, &operators, log.as_ref())?;
    let unreadable = some_of(&inputs.unreadable_rbac);
    if let Some(cause) = inputs.why_nothing_is_proved(&report) {
        bail!("{cause}");
    }
    report.notes = [inputs.notes.notable, notes, report.notes].concat();
    report.unlisted = [snapshot.coverage.unlisted(), partly_read.take()].concat();
    // With manifests, the question is what RBAC will allow, and not what the cluster allows now.
    if let Some(reader) = cluster.filter(|_| paths.is_empty()) {
        drop_allowed(&reader.live, &mut report).await;
    }
    accepted::apply(&acceptances, &mut report, |command| command == Command::Lint);
    report.failure = cluster::failure(&snapshot.coverage, &report, least);
    if !unreadable.is_empty() {
        let cause = format!("could not read the RBAC that may be in {unreadable}");
        report.failure.get_or_insert(format!("the result is incomplete: {cause}"));
    }
    // An entry may accept a defect in one install method alone, so they are merged afterwards.
    ownerrefs_lint::merge_install_methods(&mut report.findings);
    let is_shown = |finding: &&Finding| finding.likelihood >= least;
    let grants = report.findings.iter().filter(is_shown).flat_map(|finding| &finding.grants);
    report.notes.extend(placeholders(&Vec::from_iter(grants), inputs.assumes_namespace));
    if !paths.is_empty() && audit_logs.is_empty() && !report.findings.iter().any(|it| is_shown(&it))
    {
        report.notes.push(UNREAD_DEPENDENCIES.into());
    }
    if arguments.verbose {
        report.notes.extend(inputs.notes.routine.into_iter().chain(report.routine_notes.drain(..)));
    }
    excerpt::add(&mut report.findings, &inputs.stdin);
    if let Some(summary) = &mut report.summary {
        (summary.accepted, summary.files_skipped) = (report.accepted.len(), inputs.skipped.files());
    }
    Ok(report)
}

/// Explains the parts of the accounts' names that the user will not find in their cluster.
fn placeholders(grants: &[&MissingGrant], assumes_namespace: bool) -> Vec<String> {
    let has = |part| grants.iter().any(|grant| grant.user.contains(part));
    let mut notes = Vec::new();
    if has(RELEASE_NAME) {
        notes.push(format!(
            "`{RELEASE_NAME}` in an account's name stands for the name of your Helm release"
        ));
    }
    if assumes_namespace && has(":default:") {
        notes
            .push("what names no namespace was assumed to be in `default`: -n sets another".into());
    }
    notes
}

/// The metadata of every object. Where the `known` kinds and the cluster's differ, the former count.
async fn read_cluster(reader: &Reader, known: Kinds, notes: &mut Vec<String>) -> Result<Snapshot> {
    let mut snapshot = reader.metadata().await?;
    for served in std::mem::replace(&mut snapshot.kinds, known).all() {
        if snapshot.kinds.get(&served.group_resource()).is_none() {
            snapshot.kinds.add(Served { has_status: Some(true), ..served.clone() });
        }
    }

    let (coverage, mut forbidden) = (&snapshot.coverage, Vec::new());
    ensure!(
        coverage.listed().any(|group| group != GROUP),
        "nothing but RBAC could be listed: --live needs `list` in all namespaces to see references"
    );
    notes.extend(coverage.discovery_in_words());
    for Gap { kind, cause } in &coverage.gaps {
        match cause {
            Unread::Failed(why) => {
                notes.push(format!("could not list {}: {why}", kind.full_name()))
            }
            _ => forbidden.push(kind.full_name()),
        }
    }
    if !forbidden.is_empty() {
        let names = some_of(forbidden);
        notes.push(format!("not allowed to list, so their references were not seen: {names}"));
    }
    Ok(snapshot)
}

/// Drops the findings whose permissions come from an authorizer other than RBAC. If an access
/// review fails, the finding stays.
async fn drop_allowed(live: &Live, report: &mut Report) {
    for finding in std::mem::take(&mut report.findings) {
        let mut is_allowed = !finding.grants.is_empty();
        for grant in &finding.grants {
            let user = User::with_implicit_groups(&grant.user);
            is_allowed = is_allowed && live.review(&user, &grant.access).await == Ok(true);
        }
        report.findings.extend((!is_allowed).then_some(finding));
    }
}
