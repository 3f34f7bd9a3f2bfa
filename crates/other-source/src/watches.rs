//! operator-sdk's `watches.yaml`, which gives each kind to a Helm chart or to Ansible.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use ownerrefs_model::{
    manifest::{self, Location, decode},
    operator_source::{OperatorSource, Reference, SourceKind},
};
use serde_json::Value;

pub struct Watches {
    folder: PathBuf,
    entries: Vec<Entry>,
}

struct Entry {
    kind: SourceKind,
    place: Location,
    has_chart: bool,
}

impl Watches {
    /// `None` for any other file.
    pub fn read(path: &Path) -> Option<Self> {
        path.file_name().filter(|name| *name == "watches.yaml" || *name == "watches.yml")?;
        let bytes = fs::read(path).ok()?;
        let (document, text) = (manifest::read_single("", &bytes).ok()??, decode(&bytes));
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.starts_with('#'));
        let entry = |written: &Value| {
            let name = written["kind"].as_str()?;
            let line = lines.find(|(line, _)| line.contains("kind") && line.contains(name));
            let place = Location::new(path, line.map_or(1, |(_, number)| number));
            let group = Some(written["group"].as_str().unwrap_or_default().into());
            let kind = SourceKind { name: name.into(), group, hints: BTreeSet::new() };
            Some(Entry { kind, place, has_chart: written["chart"].is_string() })
        };
        let entries = document.value.as_array()?.iter().filter_map(entry).collect();
        Some(Self { folder: path.parent()?.into(), entries })
    }

    /// Whether `file` is part of a role or a playbook that the Ansible runtime may run.
    pub fn runs(&self, file: &Path) -> bool {
        let is_run = |below: &Path| {
            below.iter().any(|name| name == "roles" || name.to_string_lossy().contains("playbook"))
        };
        self.entries.iter().any(|entry| !entry.has_chart)
            && file.strip_prefix(&self.folder).is_ok_and(is_run)
    }
}

/// The Helm runtime makes the custom resource a blocking owner of what its chart renders.
pub fn helm(watches: &[Watches]) -> Option<OperatorSource> {
    let charts = watches.iter().flat_map(|it| &it.entries).filter(|entry| entry.has_chart);
    let references =
        charts.clone().map(|it| Reference::new(it.place.clone(), Some(it.kind.clone())));
    let source = OperatorSource {
        language: "Helm",
        files: watches.iter().filter(|it| it.entries.iter().any(|entry| entry.has_chart)).count(),
        has_controller: true,
        references: references.collect(),
        names: charts.map(|entry| entry.kind.name.clone()).collect(),
        ..OperatorSource::default()
    };
    (source.files > 0).then_some(source)
}

/// The references that the Ansible runtime adds to these kinds do not block.
pub fn ansible_kinds(watches: &[Watches]) -> impl Iterator<Item = String> {
    let entries = watches.iter().flat_map(|it| &it.entries).filter(|entry| !entry.has_chart);
    entries.map(|entry| entry.kind.name.clone())
}
