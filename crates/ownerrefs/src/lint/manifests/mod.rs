//! From paths to installations.
//!
//! Paths that are named together are applied together. But a repository often holds one operator
//! several times, as a chart, a kustomization and a release, and a grant in one does not help another.

mod folder;
mod helm;
mod kustomize;
mod skipped;
mod tool;

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Result, bail, ensure};
use ownerrefs_model::{
    catalog::Catalog,
    manifest::{self, Document, Error, Location},
    rbac::Key,
    words::some_of,
};

use self::skipped::{Reason, Skipped};
use super::installation::{Installation, Part, role_name};
use crate::{arguments::Common, sources::input};

/// Parts that are applied together, in order.
type Variant = Vec<Rc<Part>>;

/// What has been read so far.
pub struct Manifests<'a> {
    pub catalog: Catalog,
    pub notes: Vec<String>,
    /// Kept to show its lines.
    pub stdin: Vec<u8>,
    /// Why a path that is itself a chart or a kustomization could not be rendered.
    pub unrendered: Option<String>,
    common: &'a Common,
    context: Part,
    /// For each path, the installations that it holds.
    variants: Vec<Vec<Variant>>,
    skipped: Skipped,
    objects: usize,
    assumes_namespace: bool,
}

impl<'a> Manifests<'a> {
    pub fn read(paths: &[PathBuf], common: &'a Common) -> Result<Self> {
        let mut manifests = Self {
            catalog: Catalog::default(),
            notes: Vec::new(),
            stdin: Vec::new(),
            unrendered: None,
            common,
            context: Part::default(),
            variants: Vec::new(),
            skipped: Skipped::default(),
            objects: 0,
            assumes_namespace: false,
        };
        input::read_objects(&common.from, &mut manifests.notes, |document| {
            manifests.catalog.add(&document)?;
            manifests.context.add(&document, common.default_namespace())
        })?;
        for path in paths {
            let variants = match path.parent().filter(|_| folder::is_entry_point(path)) {
                Some(parent) if parent.as_os_str().is_empty() => {
                    manifests.folder(Path::new("."))?
                }
                Some(parent) => manifests.folder(parent)?,
                None if path != "-" && path.is_dir() => manifests.folder(path)?,
                None => vec![vec![manifests.named_file(path)?]],
            };
            manifests.variants.push(variants);
        }
        manifests.notes.extend(manifests.skipped.notes());
        if let Some(cause) = manifests.unrendered.as_ref().filter(|_| manifests.objects == 0) {
            bail!("{cause}");
        }
        // In a pipe, this is what a failed `helm template` looks like.
        ensure!(
            paths.is_empty() || manifests.objects > 0,
            "the input holds no Kubernetes object{}",
            manifests.notes.iter().map(|note| format!("; {note}")).collect::<String>()
        );
        if manifests.assumes_namespace && common.namespace.is_none() {
            let note = "what names no namespace was assumed to be in `default`: -n sets another";
            manifests.notes.push(note.into());
        }
        Ok(manifests)
    }

    pub fn files_skipped(&self) -> usize {
        self.skipped.files()
    }

    fn named_file(&mut self, path: &Path) -> Result<Rc<Part>> {
        let bytes = input::read(path)?;
        let part = self.part(&input::name_of(path), &bytes, |_| {})?;
        if path == "-" {
            self.stdin = bytes;
        }
        Ok(part)
    }

    /// Reads one input, whole or not at all. `relocate` says where a rendered object comes from.
    fn part(
        &mut self,
        name: &str,
        bytes: &[u8],
        mut relocate: impl FnMut(&mut Document),
    ) -> Result<Rc<Part>, Error> {
        let (mut part, mut catalog, mut objects) = (Part::default(), Catalog::default(), 0);
        let others = manifest::read_objects(name, bytes, |mut document| {
            objects += 1;
            relocate(&mut document);
            catalog.add(&document)?;
            part.add(&document, self.common.default_namespace())
        })?;
        for place in others {
            self.skipped.add(Reason::NoObject, name, place.to_string(), objects == 0);
        }
        self.catalog.definitions.extend(catalog.definitions);
        self.objects += objects;
        self.assumes_namespace |= part.assumes_namespace;
        Ok(Rc::new(part))
    }

    /// Each installation on top of `base`. A cluster holds them all at once, so it gets `one`.
    pub fn installations(&mut self, mut base: Installation, one: bool) -> Vec<Installation> {
        base.apply(&self.context, false);
        let chosen: Vec<Vec<&Variant>> = if one || self.variants.iter().all(|it| it.len() <= 1) {
            vec![self.variants.iter().flatten().collect()]
        } else {
            let several =
                self.variants.iter().enumerate().filter(|(_, variants)| variants.len() > 1);
            let each =
                several.flat_map(|(path, variants)| variants.iter().map(move |it| (path, it)));
            each.map(|(chosen, variant)| {
                let paths = self.variants.iter().enumerate();
                let applied = paths.filter_map(|(path, variants)| match &variants[..] {
                    _ if path == chosen => Some(variant),
                    [only] => Some(only),
                    _ => None,
                });
                applied.collect()
            })
            .collect()
        };

        let mut namesakes = std::collections::BTreeMap::<Key, [Location; 2]>::new();
        let installations = chosen.iter().map(|variants| {
            let mut installation = base.clone();
            for part in variants.iter().copied().flatten() {
                let replaced = installation.apply(part, true);
                for (key, earlier, later) in part.replaced.iter().cloned().chain(replaced) {
                    if installation.is_reported(&earlier) {
                        namesakes.entry(key).or_insert([earlier, later]);
                    }
                }
            }
            installation
        });
        let installations: Vec<_> = installations.collect();
        if !namesakes.is_empty() {
            let listed =
                namesakes.iter().map(|(key, [a, b])| format!("{} ({a} and {b})", role_name(key)));
            let outcome = if installations.len() > 1 {
                "Files in a folder were judged in turn, and otherwise the later role replaces the earlier"
            } else {
                "The later replaces the earlier"
            };
            self.notes.push(format!("two roles share a name: {}. {outcome}", some_of(listed)));
        }
        installations
    }
}
