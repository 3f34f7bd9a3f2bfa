//! A snapshot of the files that `--from` names.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use owner_references_policy::{kinds::OwnerKind, words::quoted};
use ownerrefs_model::{
    Manifests,
    snapshot::{Dump, Scope, Snapshot},
    words::some_of,
};

use super::{input, target::Target};
use crate::arguments::Common;

pub fn read(
    common: &Common,
    owner_kinds: &[OwnerKind],
    notes: &mut Vec<String>,
) -> Result<(Snapshot, Manifests)> {
    let mut dump = Dump::new(common.default_namespace());
    let count = input::read_objects(&common.from, notes, |document| dump.add(&document))?;
    ensure!(count > 0, "the input holds no Kubernetes object");
    Ok(dump.finish(owner_kinds))
}

pub fn scope(
    snapshot: &Snapshot,
    target: Option<&Target>,
    namespace: Option<&str>,
) -> Result<Scope> {
    if let Some(target) = target {
        return find(snapshot, target, namespace).map(Scope::Object);
    }
    let Some(namespace) = namespace else { return Ok(Scope::All) };
    let is_there = snapshot.objects().iter().any(|object| object.belongs_to(namespace));
    ensure!(is_there, "the files hold nothing of namespace {}", quoted(namespace, 63));
    Ok(Scope::Namespace(namespace.into()))
}

/// Files have no context, so without `-n` the object may be in any one namespace.
fn find(snapshot: &Snapshot, target: &Target, namespace: Option<&str>) -> Result<usize> {
    let kinds = target.kinds(&snapshot.kinds, "Kubernetes or in the files")?;
    for served in &kinds {
        let found = snapshot.objects().iter().enumerate().filter(|(_, object)| {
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
    let served = &kinds[0];
    bail!(
        "the files do not hold {}",
        target.in_words(served, namespace.filter(|_| served.namespaced))
    )
}
