//! `ownerrefs lint`: who would be refused where finalizers are enforced?
//!
//! ```text
//! manifests, cluster -> installations -> accounts -> guesses, dead rules -> verdict -> findings
//!                                           |                                 |
//!                           source, stored objects, audit log  ->  needs -----+
//! ```

mod accounts;
mod audit_log;
mod cluster;
mod dead_rules;
mod excerpt;
mod guesses;
mod installation;
mod manifests;
mod needs;
mod olm;
mod remarks;
mod source;
mod stored;
mod verdict;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use owner_references_policy::{Cluster, cluster::User};
use ownerrefs_kube::Live;
use ownerrefs_model::{
    kinds::Kinds,
    report::{Command, Finding, Report, Summary},
};

use self::{
    accounts::Directory,
    cluster::Observed,
    installation::Installation,
    manifests::Manifests,
    needs::Needs,
    remarks::Remarks,
    source::{Doubts, Source},
    verdict::Sources,
};
use crate::{
    accepted,
    arguments::{Common, Lint},
    sources::cluster::Reader,
};

pub async fn run(arguments: &Lint, common: &Common) -> Result<Report> {
    let acceptances = accepted::read(arguments.config.as_deref(), &arguments.paths)?;
    let mut manifests = Manifests::read(&arguments.paths, common)?;
    let mut kinds = Kinds::with_definitions(&manifests.catalog);
    let (mut base, mut notes) = (Installation::default(), Vec::new());
    let (mut live, mut snapshot) = (None, None);
    if arguments.live {
        let live = live.insert(Reader::connect(common).await?);
        base.rbac = live.rbac().await?;
        snapshot = Some(cluster::observe(live, &mut kinds, &mut notes).await?);
    }
    let installations =
        manifests.installations(base, arguments.live || !arguments.audit_logs.is_empty());
    let mut code = read_code(arguments, &installations, &mut notes)?;
    if installations.len() > 1 {
        code.iter_mut().for_each(|source| source.survey(&installations, &kinds));
    }

    let mut lint = Run {
        arguments,
        kinds: &kinds,
        code: &code,
        cluster: snapshot.as_ref(),
        report: Report {
            notes: [std::mem::take(&mut manifests.notes), notes].concat(),
            ..Report::default()
        },
        remarks: Remarks::default(),
        judged: BTreeSet::new(),
        claimed: BTreeSet::new(),
    };
    installations.iter().try_for_each(|installation| lint.judge(installation))?;
    let Run { mut report, mut remarks, judged, claimed, .. } = lint;
    remarks.unclaimed.retain(|place| !claimed.contains(place));
    report.notes.extend(remarks.notes());
    if judged.is_empty() {
        if let Some(cause) = manifests.unrendered.as_ref().filter(|_| report.findings.is_empty()) {
            bail!("{cause}");
        }
        report.notes.push(
            "there was nothing to judge: no account has a binding or a write in the input".into(),
        );
    }
    // Manifests may be about to take away what the cluster allows.
    if let Some(live) = live.filter(|_| arguments.paths.is_empty()) {
        drop_the_allowed(&live.live, &mut report).await;
    }
    report.findings = merged(report.findings);
    accepted::apply(&acceptances, &mut report, |command| command == Command::Lint);
    excerpt::add(&mut report.findings, &manifests.stdin);
    report.summary = Some(Summary {
        accounts_judged: judged.len(),
        hidden: 0,
        accepted: report.accepted.len(),
        files_skipped: manifests.files_skipped(),
    });
    Ok(report)
}

/// The source that was named, or else whatever the folders among the paths hold.
fn read_code(
    arguments: &Lint,
    installations: &[Installation],
    notes: &mut Vec<String>,
) -> Result<Vec<Source>> {
    let found = arguments
        .paths
        .iter()
        .filter(|path| arguments.sources.is_empty() && *path != "-" && path.is_dir());
    let mut code = Vec::new();
    for folder in arguments.sources.iter().chain(found) {
        match Source::read(folder, installations, notes)? {
            Some(source) => code.push(source),
            None if arguments.sources.is_empty() => {}
            None => notes
                .push(format!("{} holds no Go source, so every guess stands", folder.display())),
        }
    }
    Ok(code)
}

/// What one run has read, and what it has found so far.
struct Run<'a> {
    arguments: &'a Lint,
    kinds: &'a Kinds,
    code: &'a [Source],
    cluster: Option<&'a Observed>,
    report: Report,
    remarks: Remarks,
    judged: BTreeSet<String>,
    /// The references in the source that an account of some installation makes.
    claimed: BTreeSet<ownerrefs_model::manifest::Location>,
}

impl Run<'_> {
    fn judge(&mut self, installation: &Installation) -> Result<()> {
        let (kinds, directory) = (self.kinds, Directory::new(installation));
        let (accounts, mut needs, mut doubts) =
            (directory.accounts(), Needs::default(), Doubts::default());
        for source in self.code {
            source.judge((installation, kinds), &accounts, &mut needs, &mut doubts);
        }
        let samples = stored::samples(installation, kinds);
        for objects in [&samples].into_iter().chain(self.cluster.map(|cluster| &cluster.stored)) {
            for (owner, object) in stored::judge(objects, &accounts, kinds, &mut needs) {
                doubts.unclaimed.insert(owner.resource.clone());
                self.remarks.unexplained.insert(object.to_string());
            }
        }
        let mut log = None;
        if !self.arguments.audit_logs.is_empty() {
            log = Some(audit_log::judge(
                self.arguments,
                (&directory, kinds),
                &mut needs,
                &mut self.report.notes,
            )?);
        }

        let sources = Sources {
            kinds,
            code: self.code,
            doubts: &doubts,
            cluster: self.cluster,
            log: log.as_ref(),
        };
        self.report.findings.extend(sources.findings(
            &directory,
            &accounts,
            needs,
            &mut self.remarks.fates,
        ));
        let judged = accounts
            .iter()
            .filter(|it| sources.judges(it) && (it.is_service_account() || self.cluster.is_some()));
        self.judged.extend(judged.map(|account| account.user.name.clone()));
        if let Some(log) = log {
            self.judged.extend(log.judged);
            self.report.repaired.extend(log.repaired);
        }
        self.remarks.look_at(installation);
        self.remarks.unknown_owners.extend(doubts.unresolved_at);
        self.remarks.unclaimed.extend(doubts.unclaimed_at);
        self.claimed.extend(doubts.claimed_at);
        Ok(())
    }
}

/// A cluster may have an authorizer besides RBAC. If it will not say, RBAC stands.
async fn drop_the_allowed(live: &Live, report: &mut Report) {
    for finding in std::mem::take(&mut report.findings) {
        let mut is_allowed = !finding.grants.is_empty();
        for grant in &finding.grants {
            let user = User::with_implicit_groups(&grant.user);
            is_allowed = is_allowed && live.review(&user, &grant.access).await == Ok(true);
        }
        report.findings.extend((!is_allowed).then_some(finding));
    }
}

/// In order of place. What several installations have in common is one finding.
fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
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
    findings
}
