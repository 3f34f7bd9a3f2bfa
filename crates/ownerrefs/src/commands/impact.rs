//! `ownerrefs impact`: what would this deletion do?

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use ownerrefs_deletion::impact::{Change, Options, deleted, impact};
use ownerrefs_model::{
    report::Report,
    snapshot::{Object, Texts},
};

use crate::{
    arguments::{Common, Impact},
    sources::{self, Backend, attachments, cluster::Purpose, input, target::Target},
};

pub async fn run(arguments: &Impact, common: &Common) -> Result<Report> {
    let (targets, mut notes) = (Target::parse_all(&arguments.targets)?, Vec::new());
    let settings = input::read_settings(arguments.settings.as_deref())?;
    let listed = manifests(&arguments.files, &mut notes)?;
    // A command that fails before the pipe must not pass for a harmless change.
    ensure!(
        arguments.files.is_empty() || !listed.is_empty(),
        "the input of -f holds no Kubernetes object that has a name"
    );
    let kept =
        (!arguments.keep.is_empty()).then(|| manifests(&arguments.keep, &mut notes)).transpose()?;
    let (mut snapshot, named, backend) =
        sources::read(common, &settings.owner_kinds, (&targets, &listed), &mut notes).await?;
    let namespace = match &backend {
        Backend::Cluster(reader) => reader.live.namespace(),
        Backend::Files(_) => common.default_namespace(),
    };
    let (deleter, is_namespace_assumed) = (arguments.deleted_by, common.namespace.is_none());
    let change = Change { named, listed, kept, deleter, namespace, is_namespace_assumed };
    let (targets, updates) = change.resolve(&mut snapshot);
    let options = Options { targets, cascade: arguments.cascade, settings };
    if let Backend::Cluster(reader) = &backend {
        let reach = |snapshot: &_| deleted(snapshot, &options);
        reader.read_details(&mut snapshot, Purpose::Preview, reach, &mut notes).await;
    }
    updates.into_iter().for_each(|(index, newer)| snapshot.foresee(index, newer));
    let mut report = impact(&snapshot, &options);
    report.notes.splice(..0, notes);
    Ok(report)
}

fn manifests(paths: &[PathBuf], notes: &mut Vec<String>) -> Result<Vec<Object>> {
    let (mut objects, texts) = (Vec::new(), Texts::default());
    let skipped = attachments::read(paths, false, notes, &mut |document| {
        objects.push(Object::read(&document, &texts)?.with_details(&document)?);
        Ok(())
    })?;
    if let Some((file, cause)) = skipped.first() {
        bail!("cannot read all of {file}: {cause}");
    }
    // A `kustomization.yaml` has no name, and is no part of a cluster.
    objects.retain(|object| !object.metadata.name.is_empty());
    Ok(objects)
}
