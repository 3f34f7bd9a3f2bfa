//! What has been read of the paths, and the installations that follow.

use std::{collections::BTreeMap, path::Path, rc::Rc};

use anyhow::Result;
use ownerrefs_model::{
    catalog::Catalog,
    installation::{Installation, role_name},
    manifest::{self, Document, Error},
    rbac::Rbac,
    report::{Likelihood, Report},
    words::some_of,
};

use super::{
    skipped::{Notes, Reason, Skipped},
    variants::{self, Part, Variant},
};
use crate::sources::input;

#[derive(Default)]
pub struct Inputs<'a> {
    pub catalog: Catalog,
    pub notes: Notes,
    pub skipped: Skipped,
    /// Standard input is kept, since findings show its lines.
    pub stdin: Vec<u8>,
    /// Whether an object that names no namespace was put into `default`.
    pub assumes_namespace: bool,
    /// The files and folders that hold RBAC, or may, and that could not be read.
    pub unreadable_rbac: Vec<String>,
    /// Why each chart or kustomization could not be rendered.
    pub(super) unrendered: Vec<String>,
    /// Why each chart or template that holds RBAC could not be read.
    pub(super) unseen_rbac: Vec<String>,
    pub(super) default_namespace: &'a str,
    /// What `--from` names.
    pub(super) context: Installation,
    /// For each path, the ways to install it.
    pub(super) variants: Vec<Vec<Variant>>,
    pub(super) objects: usize,
}

impl Inputs<'_> {
    /// Why a report that finds nothing likely proves nothing: the operator's RBAC was never seen.
    pub fn why_nothing_is_proved(&self, report: &Report) -> Option<String> {
        let summary = report.summary.as_ref()?;
        if report.findings.iter().any(|it| it.likelihood > Likelihood::Possible) {
            return None;
        }
        let unrendered = self.unrendered.iter().filter(|_| summary.accounts_judged == 0);
        let mut causes =
            self.unseen_rbac.iter().filter(|_| !summary.has_operator).chain(unrendered);
        causes.next().map(|cause| format!("the operator's RBAC was not seen: {cause}"))
    }

    pub(super) fn named_file(&mut self, path: &Path) -> Result<Part> {
        let bytes = input::read(path)?;
        let part = self.part(&input::name_of(path), &bytes, |_| {})?;
        if path == "-" {
            self.stdin = bytes;
        }
        Ok(Rc::new(part))
    }

    /// Reads one input, whole or not at all. `relocate` points a rendered object to its source file.
    pub(super) fn part(
        &mut self,
        name: &str,
        bytes: &[u8],
        mut relocate: impl FnMut(&mut Document),
    ) -> Result<Installation, Error> {
        let (mut part, mut catalog, mut objects) = (Installation::default(), Catalog::default(), 0);
        let skipped = manifest::read_objects(name, bytes, |mut document| {
            objects += 1;
            relocate(&mut document);
            catalog.add(&document)?;
            part.add(&document, self.default_namespace)
        })?;
        for place in skipped.others {
            self.skipped.add(Reason::NoObject, name, place.to_string(), objects == 0);
        }
        self.catalog.definitions.extend(catalog.definitions);
        self.objects += objects;
        self.assumes_namespace |= part.assumes_namespace;
        Ok(part)
    }

    /// Each way to install the paths on top of `rbac`. If `is_one_cluster`, all are installed at once.
    pub fn installations(&mut self, rbac: Rbac, is_one_cluster: bool) -> Vec<Installation> {
        let base = self.context.clone().into_context(rbac);
        let combinations = if is_one_cluster {
            vec![self.variants.iter().flatten().collect()]
        } else {
            variants::combine(&self.variants, &mut self.notes.notable)
        };
        let (mut installations, mut replaced) = (Vec::new(), BTreeMap::new());
        for variants in combinations {
            let mut installation = base.clone();
            variants.into_iter().flatten().for_each(|part| installation.apply(part));
            for (key, [earlier, later]) in &installation.replaced {
                if installation.is_reported(Some(earlier)) {
                    let both = || format!("{} ({earlier} and {later})", role_name(key));
                    replaced.entry(key.clone()).or_insert_with(both);
                }
            }
            installations.push(installation);
        }
        if !replaced.is_empty() {
            let note = format!("two roles share a name: {}", some_of(replaced.into_values()));
            match installations.len() {
1 => self.notes.notable.push(format!("{note}. The later replaces the earlier")),
_ => self.notes.routine.push(format!("{note}. Files in a folder were judged in turn, and otherwise the later role replaces the earlier")),
}
        }
        installations
    }
}
