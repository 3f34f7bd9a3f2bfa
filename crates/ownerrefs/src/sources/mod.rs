//! Where a snapshot comes from: a cluster, or files.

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
    snapshot::{Scope, Snapshot},
};

use self::{cluster::Reader, target::Target};
use crate::arguments::Common;

/// What can answer the questions that a snapshot cannot.
pub enum Backend {
    Cluster(Reader),
    Files(Manifests),
}

/// The objects that the command line points to, and the part of them that it asks about.
pub async fn read(
    common: &Common,
    owner_kinds: &[OwnerKind],
    target: Option<&Target>,
    notes: &mut Vec<String>,
) -> Result<(Snapshot, Scope, Backend)> {
    if common.from.is_empty() {
        let reader = Reader::connect(common).await?;
        let (snapshot, scope) = reader.snapshot(common, target, notes).await?;
        return Ok((snapshot, scope, Backend::Cluster(reader)));
    }
    let (snapshot, manifests) = dump::read(common, owner_kinds, notes)?;
    let scope = dump::scope(&snapshot, target, common.only_namespace())?;
    Ok((snapshot, scope, Backend::Files(manifests)))
}
