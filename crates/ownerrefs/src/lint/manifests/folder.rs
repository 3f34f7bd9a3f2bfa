//! Finds the installations in a folder: its charts, its outermost kustomizations, and its other files.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Context, Result};

use super::{
    Manifests, Variant, helm,
    kustomize::{self, Kustomization, tidy},
    skipped::Reason,
};
use crate::{
    lint::installation::Part,
    sources::input::{self, shown},
};

/// What lies in a folder of this name, below the one that was given, is not installed.
const FIXTURES: [&str; 9] = [
    "e2e",
    "fixtures",
    "node_modules",
    "test",
    "test-data",
    "test_data",
    "testdata",
    "tests",
    "vendor",
];
/// Each variant costs a judgement of all the folder's other files.
const MAX_VARIANTS: usize = 200;

/// Whether a file stands for its folder.
pub fn is_entry_point(path: &Path) -> bool {
    let is_named = |name: &&str| path.file_name().is_some_and(|it| it == *name);
    path.is_file()
        && (kustomize::FILE_NAMES.iter().any(is_named)
            || (is_named(&"Chart.yaml") && path.parent().is_some_and(helm::is_chart)))
}

#[derive(Default)]
struct Contents {
    /// The files that nothing has accounted for yet.
    files: BTreeSet<PathBuf>,
    charts: Vec<PathBuf>,
    kustomizations: BTreeMap<PathBuf, Kustomization>,
}

impl Manifests<'_> {
    pub(super) fn folder(&mut self, root: &Path) -> Result<Vec<Variant>> {
        std::fs::read_dir(root).with_context(|| input::cannot_read(root))?;
        let mut contents = self.contents(root);
        let mut rendered = self.charts(root, &mut contents);
        rendered.extend(self.kustomizations(root, &mut contents));
        let mut variants: Vec<_> =
            rendered.into_iter().filter(|it| it.has_rbac()).map(|it| vec![it]).collect();
        let loose: Vec<_> = contents
            .files
            .iter()
            .filter_map(|file| Some((file.as_path(), self.loose_file(file)?)))
            .collect();
        if variants.is_empty() || loose.iter().any(|(_, part)| part.has_rbac()) {
            variants.extend(self.variants_of(&loose));
        } else {
            // Samples and workloads alone install nothing, and bear on what does.
            variants
                .iter_mut()
                .for_each(|it| it.extend(loose.iter().map(|(_, part)| part.clone())));
        }
        Ok(variants)
    }

    fn contents(&mut self, root: &Path) -> Contents {
        let mut contents = Contents::default();
        for entry in input::walk(root) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(root);
                    let reason =
                        if path.is_symlink() { Reason::BrokenLink } else { Reason::Unreadable };
                    self.skipped.file(reason, &shown(path));
                    continue;
                }
            };
            let (path, is_folder) = (tidy(entry.path()), entry.file_type().is_dir());
            let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
            if below.iter().any(|name| FIXTURES.iter().any(|fixture| name == *fixture)) {
                if input::is_manifest(&entry) {
                    self.skipped.file(Reason::Fixture, &shown(&path));
                }
            } else if is_folder && helm::is_chart(entry.path()) {
                contents.charts.push(path);
            } else if let Some(file) =
                Some(&path).filter(|_| is_folder).and_then(|it| kustomize::file_in(it))
            {
                contents.kustomizations.insert(path, Kustomization::read(&file));
            } else if input::is_manifest(&entry) {
                contents.files.insert(path);
            }
        }
        contents
    }

    fn could_not_render(&mut self, root: &Path, folder: &Path, what: &str, cause: &str) {
        let name = if folder.as_os_str().is_empty() { ".".into() } else { shown(folder) };
        let note = format!("{name}: could not render this {what}, since {cause}");
        if folder == tidy(root) {
            self.unrendered = Some(note.clone());
        }
        self.notes.push(note);
    }

    fn charts(&mut self, root: &Path, contents: &mut Contents) -> Vec<Rc<Part>> {
        let (mut parts, mut done) = (Vec::new(), Vec::<PathBuf>::new());
        for chart in &contents.charts {
            if done.iter().any(|parent| chart.starts_with(parent)) || helm::is_library(chart) {
                continue;
            }
            let rendered =
                helm::render(chart, self.common.default_namespace()).and_then(|(rendered, how)| {
                    let mut origins = helm::Origins::new(chart, &rendered);
                    let part = self.part(&shown(&chart.join("Chart.yaml")), &rendered, |it| {
                        origins.relocate(it)
                    });
                    part.map(|part| (part, how))
                        .map_err(|error| format!("its output is unreadable ({})", error.cause))
                });
            let own = |name| chart.join(name);
            match rendered {
                Ok((part, how)) => {
                    if part.has_rbac() {
                        self.assumes_namespace = true;
                        self.notes.push(format!("{}: rendered {how}", shown(&own("Chart.yaml"))));
                    }
                    parts.push(part);
                    done.push(own("charts"));
                    let read = [
                        "templates",
                        "crds",
                        "charts",
                        "Chart.yaml",
                        "values.yaml",
                        "values.schema.json",
                    ]
                    .map(own);
                    contents.files.retain(|file| !read.iter().any(|it| file.starts_with(it)));
                }
                Err(cause) => {
                    self.could_not_render(root, chart, "chart", &cause);
                    // The few templates that are plain YAML would make half an installation.
                    for file in
                        contents.files.extract_if(.., |file| file.starts_with(own("templates")))
                    {
                        self.skipped.file(Reason::Template, &shown(&file));
                    }
                }
            }
        }
        parts
    }

    /// Renders the outermost ones, and the bases of any that fails.
    fn kustomizations(&mut self, root: &Path, contents: &mut Contents) -> Vec<Rc<Part>> {
        let Contents { files, kustomizations, .. } = contents;
        let mut order: Vec<_> = kustomizations.iter().filter(|(_, it)| !it.is_component).collect();
        order.sort_by_key(|(_, kustomization)| std::cmp::Reverse(kustomization.bases.len()));
        let (mut parts, mut done, mut causes) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (folder, kustomization) in order {
            if done.contains(folder) {
                continue;
            }
            let rendered = kustomization.render().and_then(|rendered| {
                let origins = kustomization.origins();
                let part =
                    self.part(&shown(&kustomization.file), &rendered, |it| origins.relocate(it));
                part.map_err(|error| format!("its output is unreadable ({})", error.cause))
            });
            match rendered {
                Ok(part) => {
                    parts.push(part);
                    done.extend(&kustomization.bases);
                    kustomization
                        .resources
                        .iter()
                        .chain(&kustomization.patches)
                        .for_each(|it| _ = files.remove(it));
                }
                // That no tool is there is said once.
                Err(cause)
                    if cause.ends_with("PATH")
                        && !causes.insert(cause.clone())
                        && *folder != tidy(root) => {}
                Err(cause) => self.could_not_render(root, folder, "kustomization", &cause),
            }
        }
        for kustomization in kustomizations.values() {
            files.remove(&tidy(&kustomization.file));
            for patch in kustomization.patches.iter().filter(|patch| files.remove(*patch)) {
                self.skipped.file(Reason::Patch, &shown(patch));
            }
        }
        parts
    }

    fn loose_file(&mut self, file: &Path) -> Option<Rc<Part>> {
        let name = shown(file);
        let Ok(bytes) = input::read(file) else {
            self.skipped.file(Reason::Unreadable, &name);
            return None;
        };
        let part = self.part(&name, &bytes, |_| {}).inspect_err(|error| {
            let is_template = || {
                ["{{", "{%"].iter().any(|it| {
                    String::from_utf8_lossy(&bytes)
                        .lines()
                        .any(|line| line.trim_start().starts_with(it))
                })
            };
            if error.cause.contains("unrendered template") || is_template() {
                self.skipped.file(Reason::Template, &name);
            } else {
                let place = format!("{} ({})", error.location, error.cause);
                self.skipped.add(Reason::Unreadable, &name, place, true);
            }
        });
        part.ok()
    }

    /// All the files in order, and then again with each that a later one overrides put last.
    fn variants_of(&mut self, loose: &[(&Path, Rc<Part>)]) -> Vec<Variant> {
        let (mut roles, mut bindings) = (BTreeMap::new(), BTreeMap::new());
        for (file, part) in loose {
            roles.extend(part.rbac.roles.iter().map(|(key, role)| (key, (role, *file))));
            bindings
                .extend(part.rbac.bindings.iter().map(|(key, binding)| (key, (binding, *file))));
        }
        // Two copies in one folder are told apart by file. Otherwise a folder's files go together.
        let mut overridden = BTreeSet::new();
        for (file, part) in loose {
            let by_roles =
                part.rbac.roles.iter().filter(|(key, role)| !roles[key].0.has_same_rules(role));
            let by_bindings = part.rbac.bindings.iter().filter(|(key, binding)| {
                (&bindings[key].0.role, &bindings[key].0.users) != (&binding.role, &binding.users)
            });
            for winner in
                by_roles.map(|it| roles[it.0].1).chain(by_bindings.map(|it| bindings[it.0].1))
            {
                overridden.insert(
                    file.parent().filter(|folder| Some(*folder) != winner.parent()).unwrap_or(file),
                );
            }
        }
        if overridden.len() > MAX_VARIANTS {
            let left_out = overridden.len() - MAX_VARIANTS;
            self.notes.push(format!(
                "{left_out} files whose roles others replace were not judged: name them one by one"
            ));
        }
        let all: Variant = loose.iter().map(|(_, part)| part.clone()).collect();
        let again = overridden.into_iter().take(MAX_VARIANTS).map(|last| {
            let own = loose.iter().filter(|(file, _)| *file == last || file.parent() == Some(last));
            all.iter().cloned().chain(own.map(|(_, part)| part.clone())).collect()
        });
        again.chain([all.clone()]).collect()
    }
}
