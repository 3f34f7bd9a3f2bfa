//! A snapshot of the files that `--from` names.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use owner_references_policy::{kinds::OwnerKind, text::quoted};
use ownerrefs_model::{
    Manifests,
    snapshot::{Dump, Snapshot},
    words::some_of,
};

use super::{attachments, target::Target};
use crate::arguments::Common;

pub fn read(
    common: &Common,
    owner_kinds: &[OwnerKind],
    notes: &mut Vec<String>,
) -> Result<(Snapshot, Manifests)> {
    let mut dump = Dump::new(common.default_namespace());
    let skipped =
        attachments::read(&common.from, true, notes, &mut |document| dump.add(&document))?;
    let (mut snapshot, manifests) = dump.finish(owner_kinds);
    snapshot.coverage.skipped = skipped;
    if snapshot.objects().is_empty() {
        let hint = || "pass the output of `kubectl get -o yaml`, not of `kubectl describe`".into();
        let cause = snapshot.coverage.skipped_in_words().next().unwrap_or_else(hint);
        bail!("the input holds no Kubernetes object: {cause}");
    }
    Ok((snapshot, manifests))
}

pub fn ensure_namespace(snapshot: &Snapshot, namespace: &str) -> Result<()> {
    let is_there = snapshot.objects().iter().any(|object| object.request_namespace() == namespace);
    ensure!(is_there, "the files hold nothing of namespace {}", quoted(namespace, 63));
    Ok(())
}

/// Files have no context, so without `-n` the object may be in any one namespace.
pub fn find(snapshot: &Snapshot, target: &Target, namespace: Option<&str>) -> Result<usize> {
    let kinds = target.kinds(&snapshot.kinds, "Kubernetes or in the files")?;
    for served in &kinds {
        let found = snapshot.all().filter(|(_, object)| {
            object.metadata.name == target.name
                && object.group_and_kind() == served.group_and_kind()
                && (!served.namespaced || namespace.is_none_or(|it| *object.namespace == *it))
        });
        let found: BTreeMap<_, _> = found.map(|(index, it)| (&*it.namespace, index)).collect();
        ensure!(
            found.len() <= 1,
            "there is {} in several namespaces: name one of {} with -n",
            target.in_words(served, None),
            some_of(found.keys().map(|namespace| quoted(namespace, 63)))
        );
        if let Some(index) = found.into_values().next() {
            return Ok(index);
        }
    }
    let (served, skipped) = (&kinds[0], snapshot.coverage.skipped_in_words().take(3));
    bail!(
        "the files do not hold {}{}",
        target.in_words(served, namespace.filter(|_| served.namespaced)),
        skipped.map(|cause| format!("; {cause}")).collect::<String>()
    )
}
