//! Reads the paths that `lint` is given, and works out the installations that they hold.
//!
//! Paths that are named together are applied together. But a repository often holds one operator
//! several times, as a chart, a kustomization and a release, and a grant in one does not help another.

mod folder;
mod helm;
mod helm_origins;
mod inputs;
mod kustomize;
mod skipped;
mod tool;
mod variants;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use self::{helm_origins::lists_resource, inputs::Inputs, skipped::Notes};
use super::attachments;
use crate::arguments::Common;

impl<'a> Inputs<'a> {
    pub fn read(paths: &[PathBuf], common: &'a Common) -> Result<Self> {
        let mut inputs = Self { default_namespace: common.default_namespace(), ..Self::default() };
        attachments::read_objects(&common.from, &mut inputs.notes.notable, |document| {
            inputs.catalog.add(&document)?;
            inputs.context.add(&document, inputs.default_namespace)
        })?;
        for path in paths {
            let variants = match path.parent().filter(|_| folder::is_entry_point(path)) {
                Some(parent) if parent == "" => inputs.folder(Path::new("."))?,
                Some(parent) => inputs.folder(parent)?,
                None if path != "-" && path.is_dir() => inputs.folder(path)?,
                None => vec![vec![inputs.named_file(path)?]],
            };
            inputs.variants.push(variants);
        }
        inputs.skipped.add_to(&mut inputs.notes);
        if let Some(cause) = inputs.unrendered.first().filter(|_| inputs.objects == 0) {
            bail!("{cause}");
        }
        // In a pipe, this is what a failed `helm template` looks like.
        if !paths.is_empty() && inputs.objects == 0 {
            let notes = inputs.notes.notable.iter().chain(&inputs.notes.routine);
            bail!(
                "the input holds no Kubernetes object{}",
                String::from_iter(notes.map(|it| format!("; {it}")))
            );
        }
        inputs.assumes_namespace &= common.namespace.is_none();
        Ok(inputs)
    }
}
