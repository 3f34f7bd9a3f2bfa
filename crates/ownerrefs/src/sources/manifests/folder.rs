//! Finds the variants in a folder: its charts, its outermost kustomizations, and its plain files.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Context, Result};
use ownerrefs_model::{
    manifest::Document,
    words::{shown, some_of},
};

use super::{
    helm, helm_origins,
    inputs::Inputs,
    kustomize::{self, Kustomization, tidy},
    skipped::Reason,
    variants::{self, Part, Variant},
};
use crate::sources::input;

/// Below the folder that was named, the files in a folder with one of these names are not installed.
const FIXTURES: [&str; 10] = [
    "e2e",
    "e2e-tests",
    "fixtures",
    "node_modules",
    "test",
    "test-data",
    "test_data",
    "testdata",
    "tests",
    "vendor",
];

/// Whether a file is a chart's or a kustomization's own, so that naming it means its folder.
pub fn is_entry_point(path: &Path) -> bool {
    let is_named = |name: &&str| path.file_name().is_some_and(|it| it == *name);
    path.is_file()
        && (kustomize::FILE_NAMES.iter().any(is_named)
            || (is_named(&"Chart.yaml") && path.parent().is_some_and(helm::is_chart)))
}

#[derive(Default)]
struct Contents {
    /// The files that no chart or kustomization has used yet.
    files: BTreeSet<PathBuf>,
    charts: Vec<PathBuf>,
    kustomizations: BTreeMap<PathBuf, Kustomization>,
}

impl Inputs<'_> {
    pub(super) fn folder(&mut self, root: &Path) -> Result<Vec<Variant>> {
        std::fs::read_dir(root).with_context(|| input::cannot_read(root))?;
        let mut contents = self.contents(root);
        let mut rendered = self.charts(&mut contents);
        rendered.extend(self.kustomizations(&mut contents));
        let mut variants: Vec<_> =
            rendered.into_iter().filter(|it| it.has_rbac()).map(|it| vec![it]).collect();
        let files = contents.files.iter();
        let superseded =
            files.filter(|it| release_of(it).is_some_and(|it| contents.files.contains(&it)));
        for file in superseded.cloned().collect::<Vec<_>>() {
            contents.files.remove(&file);
            self.skipped.file(Reason::PreRelease, &shown(&file));
        }
        let plain = contents.files.iter().filter_map(|it| Some((&**it, self.plain_file(it)?)));
        let plain: Vec<_> = plain.collect();
        if variants.is_empty() || plain.iter().any(|(_, part)| part.has_rbac()) {
            variants.extend(variants::of_files(&plain, &mut self.notes.notable));
        } else {
            // Files with no RBAC, such as samples and workloads, are evidence for every variant.
            variants.iter_mut().for_each(|it| it.extend(plain.iter().map(|it| it.1.clone())));
        }
        Ok(variants)
    }

    fn contents(&mut self, root: &Path) -> Contents {
        let (mut contents, not_ignored) = (Contents::default(), not_ignored(root));
        for entry in input::walk(root) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(root);
                    let reason =
                        if path.is_symlink() { Reason::BrokenLink } else { Reason::Unreadable };
                    self.skipped.file(reason, &shown(path));
                    let is_wanted = reason == Reason::Unreadable && not_ignored.contains(path);
                    self.unreadable_rbac.extend(is_wanted.then(|| shown(path)));
                    continue;
                }
            };
            let (path, is_folder) = (tidy(entry.path()), entry.file_type().is_dir());
            let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let is_fixture =
                below.iter().any(|name| FIXTURES.iter().any(|fixture| name == *fixture));
            if is_fixture || !not_ignored.contains(entry.path()) {
                if input::is_manifest(&entry) {
                    let reason = if is_fixture { Reason::Fixture } else { Reason::Ignored };
                    self.skipped.file(reason, &shown(&path));
                }
            } else if is_folder && helm::is_chart(entry.path()) {
                contents.charts.push(path);
            } else if is_folder && let Some(file) = kustomize::file_in(&path) {
                contents.kustomizations.insert(path, Kustomization::read(&file));
            } else if input::is_manifest(&entry) {
                contents.files.insert(path);
            }
        }
        contents
    }

    fn rendered(
        &mut self,
        file: &Path,
        output: &[u8],
        relocate: impl FnMut(&mut Document),
    ) -> Result<Part, String> {
        let part = self.part(&shown(file), output, relocate);
        let mut part =
            part.map_err(|error| format!("its output is unreadable ({})", error.cause))?;
        part.rendered_from.extend(file.parent().map(folder_name));
        Ok(Rc::new(part))
    }

    fn charts(&mut self, Contents { files, charts, .. }: &mut Contents) -> Vec<Part> {
        let (mut parts, mut subcharts) = (Vec::new(), Vec::<PathBuf>::new());
        for chart in charts {
            if subcharts.iter().any(|it| chart.starts_with(it)) || helm::is_library(chart) {
                continue;
            }
            match self.chart(chart) {
                Ok(part) => {
                    parts.push(part);
                    subcharts.push(chart.join("charts"));
                    let used = helm::CONTENTS.map(|name| chart.join(name));
                    files.retain(|file| !used.iter().any(|it| file.starts_with(it)));
                }
                Err(cause) => {
                    let note = could_not_render(chart, "chart", &cause);
                    self.unseen_rbac.extend(helm::has_rbac(chart).then(|| note.clone()));
                    self.unrendered.push(note.clone());
                    self.notes.notable.push(note);
                    // The few templates that are plain YAML would make only half an installation.
                    for file in files.extract_if(.., |it| it.starts_with(chart.join("templates"))) {
                        self.skipped.file(Reason::Template, &shown(&file));
                    }
                }
            }
        }
        parts
    }

    fn chart(&mut self, chart: &Path) -> Result<Part, String> {
        let helm::Rendered { output, departures } = helm::render(chart, self.default_namespace)?;
        let (file, mut origins) =
            (chart.join("Chart.yaml"), helm_origins::Origins::new(chart, &output));
        let part = self.rendered(&file, &output, |it| origins.relocate(it))?;
        if part.has_rbac() {
            self.assumes_namespace = true;
            let notes = &mut self.notes;
            let notes = if departures.is_empty() { &mut notes.routine } else { &mut notes.notable };
            let how: String = departures.iter().map(|it| format!(", and {it}")).collect();
            notes.push(format!("{}: rendered with the default values{how}", shown(&file)));
        }
        Ok(part)
    }

    /// Renders the outermost kustomizations, and the bases of any that fails.
    fn kustomizations(&mut self, contents: &mut Contents) -> Vec<Part> {
        let Contents { files, kustomizations, .. } = contents;
        let mut order: Vec<_> = kustomizations.iter().filter(|(_, it)| !it.is_component).collect();
        order.sort_by_key(|(_, kustomization)| std::cmp::Reverse(kustomization.bases.len()));
        let (mut parts, mut included) = (Vec::new(), BTreeSet::new());
        let mut failures = BTreeMap::<String, Vec<&Path>>::new();
        for (folder, kustomization) in order {
            if included.contains(folder) {
                continue;
            }
            let rendered = kustomization.render().and_then(|output| {
                let origins = kustomization.origins();
                self.rendered(&kustomization.file, &output, |it| origins.relocate(it))
            });
            match rendered {
                Ok(part) => {
                    parts.push(part);
                    included.extend(&kustomization.bases);
                    kustomization.files().for_each(|file| _ = files.remove(file));
                }
                Err(cause) => failures.entry(cause).or_default().push(folder),
            }
        }
        for (cause, folders) in failures {
            let mut note = could_not_render(folders[0], "kustomization", &cause);
            if folders.len() > 1 {
                note += &format!(" (as with {})", some_of(folders[1..].iter().map(|it| shown(it))));
            }
            self.unrendered.push(note.clone());
            self.notes.notable.push(note);
        }
        for kustomization in kustomizations.values() {
            files.remove(&tidy(&kustomization.file));
            for patch in kustomization.patches.iter().filter(|patch| files.remove(*patch)) {
                self.skipped.file(Reason::Patch, &shown(patch));
            }
        }
        parts
    }

    fn plain_file(&mut self, file: &Path) -> Option<Part> {
        let name = shown(file);
        let Ok(bytes) = input::read(file) else {
            self.skipped.file(Reason::Unreadable, &name);
            self.unreadable_rbac.push(name);
            return None;
        };
        let part = self.part(&name, &bytes, |_| {}).inspect_err(|error| {
            let is_directive =
                |line: &str| ["{{", "{%"].iter().any(|it| line.trim_start().starts_with(it));
            if error.is_template
                || file.file_stem().is_some_and(|it| it.to_string_lossy().ends_with(".template"))
                || String::from_utf8_lossy(&bytes).lines().any(is_directive)
            {
                let has_rbac = helm::holds_rbac(&bytes);
                let cure = "render it, and pipe the output to `ownerrefs lint -`";
                self.unseen_rbac.extend(has_rbac.then(|| format!("{name} is a template: {cure}")));
                let reason = if has_rbac { Reason::RbacTemplate } else { Reason::Template };
                self.skipped.file(reason, &name);
            } else {
                let place = format!("{} ({})", error.location, error.cause);
                self.unreadable_rbac.extend(helm::holds_rbac(&bytes).then(|| place.clone()));
                self.skipped.add(Reason::Unreadable, &name, place, true);
            }
        });
        part.ok().map(Rc::new)
    }
}

/// The release's manifest that supersedes a pre-release's: `app-1.2.0.yaml` for `app-1.2.0-rc1.yaml`.
fn release_of(file: &Path) -> Option<PathBuf> {
    let (release, suffix) = file.file_stem()?.to_str()?.rsplit_once('-')?;
    let stage = suffix.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let is_version = release.contains('.') && release.ends_with(|it: char| it.is_ascii_digit());
    let name = format!("{release}.{}", file.extension()?.to_str()?);
    (is_version && ["alpha", "beta", "rc"].contains(&stage)).then(|| file.with_file_name(name))
}

fn folder_name(folder: &Path) -> String {
    if folder == "" { ".".into() } else { shown(folder) }
}

fn could_not_render(folder: &Path, what: &str, cause: &str) -> String {
    format!("{}: could not render this {what}, since {cause}", folder_name(folder))
}

/// The paths under `root` that no `.gitignore` there excludes. Rules from outside `root` do not
/// count, so that every machine gives the same answer, and an ignored folder can still be named.
fn not_ignored(root: &Path) -> HashSet<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).follow_links(true);
    walk.git_ignore(true).require_git(false);
    walk.build().flatten().map(ignore::DirEntry::into_path).collect()
}
