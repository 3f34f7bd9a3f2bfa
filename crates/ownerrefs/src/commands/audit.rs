//! `ownerrefs audit`: what is already wrong with the objects that exist?

use anyhow::Result;
use ownerrefs_deletion::{
    ClusterFlags,
    audit::{Options, audit, bad_references, is_abandoned, reach},
};
use ownerrefs_model::{
    report::{Command, Likelihood, Report},
    snapshot::{Scope, Snapshot},
    words::some_of,
};

use crate::{
    accepted,
    arguments::{Audit, Common},
    sources::{
        self, Backend,
        cluster::{self, Purpose, Reader},
        input,
        target::Target,
    },
};

pub async fn run(arguments: &Audit, common: &Common, least: Likelihood) -> Result<Report> {
    let settings = input::read_settings(arguments.settings.as_deref())?;
    let acceptances = accepted::read(arguments.config.as_deref(), &common.from)?;
    let target =
        (!arguments.target.is_empty()).then(|| Target::parse(&arguments.target)).transpose()?;
    let mut notes = Vec::new();
    let (mut snapshot, found, backend) =
        sources::read(common, &settings.owner_kinds, (target.as_slice(), &[]), &mut notes).await?;
    let scope = match (found.first(), common.only_namespace()) {
        (Some(&index), _) => Scope::Object(index),
        (None, Some(name)) => Scope::Namespace(name.into()),
        (None, None) => Scope::All,
    };
    let kubeconfig = common.kubeconfig.as_ref().map(|path| path.display().to_string());
    let flags = ClusterFlags { kubeconfig, context: common.context.clone() };
    let older_than = arguments.older_than.unwrap_or_default();
    let options = Options { scope, older_than, settings, flags };
    let mut report = match &backend {
        Backend::Files(manifests) => audit(&snapshot, &options, manifests).await,
        Backend::Cluster(reader) => {
            look_closer(reader, &mut snapshot, &options.scope, &mut notes).await;
            audit(&snapshot, &options, &reader.live).await
        }
    };
    report.notes.splice(..0, notes);
    accepted::apply(&acceptances, &mut report, |command| {
        let is_narrowed = options.scope != Scope::All || arguments.older_than.is_some();
        command == Command::Audit && !is_narrowed && snapshot.coverage.is_complete()
    });
    report.failure = cluster::failure(&snapshot.coverage, &report, least);
    if arguments.require_complete && !snapshot.coverage.is_complete() {
        let unlisted = some_of(snapshot.coverage.unlisted());
        report.failure.get_or_insert(format!("--require-complete: could not read {unlisted}"));
    }
    Ok(report)
}

/// Reads what could explain a finding, and confirms each owner's absence. A healthy cluster needs neither.
async fn look_closer(
    reader: &Reader,
    snapshot: &mut Snapshot,
    scope: &Scope,
    notes: &mut Vec<String>,
) {
    let is_terminating = snapshot.objects().iter().any(|object| object.is_terminating());
    let has_abandoned = scope.objects(snapshot).any(|(_, it)| is_abandoned(snapshot, it));
    if !is_terminating && !has_abandoned && bad_references(snapshot, scope).next().is_none() {
        return;
    }
    reader.read_details(snapshot, Purpose::Audit, reach, notes).await;
    let absent = bad_references(snapshot, scope).filter(|it| it.is_about_absence());
    for (index, reference) in absent.map(|it| (it.index, it.reference.clone())).collect::<Vec<_>>()
    {
        if !reader.is_owner_still_missing(snapshot, index, &reference).await {
            snapshot.coverage.cleared.insert((index, reference));
        }
    }
}
