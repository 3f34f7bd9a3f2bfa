//! Where a snapshot comes from: a cluster, or files.

mod archive;
pub mod attachments;
pub mod audit_log;
pub mod cluster;
mod dump;
pub mod input;
pub mod manifests;
pub mod operators;
pub mod progress;
pub mod target;

use anyhow::Result;
use owner_references_policy::kinds::OwnerKind;
use ownerrefs_model::{
    Manifests,
    snapshot::{Object, Snapshot},
};

use self::{cluster::Reader, target::Target};
use crate::arguments::Common;

/// What can answer the questions that a snapshot cannot.
pub enum Backend {
    Cluster(Reader),
    Files(Manifests),
}

/// The objects that the command line points to, and the index of each of the `targets`. They
/// include what stands around the `listed` manifests.
pub async fn read(
    common: &Common,
    owner_kinds: &[OwnerKind],
    (targets, listed): (&[Target], &[Object]),
    notes: &mut Vec<String>,
) -> Result<(Snapshot, Vec<usize>, Backend)> {
    if common.from.is_empty() {
        let reader = Reader::connect(common).await?;
        let (snapshot, found) = reader.snapshot(common, targets, listed, notes).await?;
        return Ok((snapshot, found, Backend::Cluster(reader)));
    }
    let (snapshot, manifests) = dump::read(common, owner_kinds, notes)?;
    let namespace = common.only_namespace();
    if let Some(namespace) = namespace.filter(|_| targets.is_empty() && listed.is_empty()) {
        dump::ensure_namespace(&snapshot, namespace)?;
    }
    let found = targets.iter().map(|target| dump::find(&snapshot, target, namespace));
    let found = found.collect::<Result<_>>()?;
    Ok((snapshot, found, Backend::Files(manifests)))
}
