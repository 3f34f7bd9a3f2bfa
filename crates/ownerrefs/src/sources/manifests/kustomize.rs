//! Follows and renders a kustomization, and finds each object's file.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use ownerrefs_model::{
    manifest::{self, Document, Location},
    rbac::GROUP,
    words::shown,
};
use serde_json::Value;

use super::tool::{self, Failure};
use crate::sources::input;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A kustomization, with all that it refers to at any depth.
#[derive(Default)]
pub struct Kustomization {
    pub file: PathBuf,
    /// A component cannot be installed by itself.
    pub is_component: bool,
    /// The folders of the kustomizations that it includes.
    pub bases: BTreeSet<PathBuf>,
    resources: BTreeSet<PathBuf>,
    /// Patches, and the configuration of generators and transformers.
    pub patches: BTreeSet<PathBuf>,
    is_remote: bool,
}

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// Removes `.` from a path, and `..` unless it follows a link, so that equal paths compare equal.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        let can_go_up = tidied.file_name().is_some() && !tidied.is_symlink();
        if component == Component::ParentDir && can_go_up {
            tidied.pop();
        } else {
            tidied.push(component);
        }
    }
    tidied
}

impl Kustomization {
    pub fn read(file: &Path) -> Self {
        let mut kustomization = Self { file: file.into(), ..Self::default() };
        kustomization.is_component =
            kustomization.follow(file, &mut BTreeSet::new()) == "Component";
        kustomization
    }

    /// Collects what `file` refers to, and returns its `kind`. Kustomize will report an unreadable one.
    fn follow(&mut self, file: &Path, seen: &mut BTreeSet<PathBuf>) -> Value {
        let document = input::read_document(file).ok();
        let Some(Document { value, .. }) =
            document.filter(|_| file.canonicalize().is_ok_and(|it| seen.insert(it)))
        else {
            return Value::Null;
        };
        let folder = file.parent().unwrap_or(file);
        for (field, entries) in value.as_object().into_iter().flatten() {
            let is_resource = ["resources", "bases", "components"].contains(&field.as_str());
            for written in paths_in(field, entries) {
                let path = tidy(&folder.join(written));
                if is_remote(written) {
                    self.is_remote = true;
                } else if let Some(base) = file_in(&path) {
                    self.bases.insert(path);
                    self.follow(&base, seen);
                } else if is_resource {
                    self.resources.insert(path);
                } else {
                    self.patches.insert(path);
                }
            }
        }
        value["kind"].clone()
    }

    /// The rendered manifests, or why there are none.
    pub fn render(&self) -> Result<Vec<u8>, String> {
        if self.is_remote {
            let cause =
                "it refers to a URL, and nothing is fetched: pipe its output to `ownerrefs lint -`";
            return Err(cause.into());
        }
        let folder = self.file.parent().unwrap_or(&self.file);
        for (program, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
            match tool::run(program, verb, folder, &[]) {
                Ok(rendered) => return Ok(rendered),
                Err(Failure::Failed(_)) => {
                    return Err(format!("`{program} {verb}` fails on it: run that to see why"));
                }
                Err(Failure::NotOnPath) => {}
            }
        }
        Err("neither kustomize nor kubectl is on PATH".into())
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.resources.iter().chain(&self.patches)
    }

    pub fn origins(&self) -> Origins {
        let mut written = Vec::new();
        for file in self.files() {
            let bytes = input::read(file).unwrap_or_default();
            // Findings point only to RBAC and to samples. Skipping the rest saves parsing large CRDs.
            let text = String::from_utf8_lossy(&bytes);
            if !text.contains("rbac.authorization.k8s.io/")
                && !text.contains("blockOwnerDeletion: true")
            {
                continue;
            }
            // If we cannot read a file, its objects point to the kustomization instead.
            let _ = manifest::read_objects(&shown(file), &bytes, |document| {
                if document.is(GROUP, document.text("/kind"))
                    || document.value["metadata"].get("ownerReferences").is_some()
                {
                    written.push(document);
                }
                Ok(())
            });
        }
        Origins { written, fallback: Location::new(&self.file, 1) }
    }
}

/// The paths that one field of a kustomization names. An entry of several lines is an inline patch.
fn paths_in<'a>(field: &str, entries: &'a Value) -> Vec<&'a str> {
    let listed = entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice).iter();
    let paths: Vec<&Value> = match field {
        "resources"
        | "bases"
        | "components"
        | "crds"
        | "configurations"
        | "generators"
        | "transformers"
        | "validators"
        | "patchesStrategicMerge" => listed.collect(),
        "patches" | "patchesJson6902" | "replacements" | "openapi" => {
            listed.map(|entry| entry.get("path").unwrap_or(entry)).collect()
        }
        "configMapGenerator" | "secretGenerator" => {
            let lists = listed.flat_map(|entry| [&entry["files"], &entry["envs"]]);
            lists.filter_map(Value::as_array).flatten().collect()
        }
        _ => Vec::new(),
    };
    paths.into_iter().filter_map(Value::as_str).filter(|path| !path.contains('\n')).collect()
}

/// Kustomize takes these for a URL or a Git repository, even if a folder of that name exists.
fn is_remote(path: &str) -> bool {
    let host = path.split('/').next().unwrap_or_default().to_ascii_lowercase();
    // On Windows, an absolute path has a colon too.
    !Path::new(path).is_absolute()
        && (host.contains([':', '@']) || host == "github.com" || path.contains("?ref="))
}

/// Where the parts of a rendered kustomization come from.
pub struct Origins {
    /// The roles, bindings and samples as their files have them.
    written: Vec<Document>,
    fallback: Location,
}

impl Origins {
    pub fn relocate(&self, document: &mut Document) {
        let rules =
            |document: &Document| document.value["rules"].as_array().cloned().unwrap_or_default();
        let rendered = rules(document);
        // A prefix or a suffix may have been added to the name.
        let alike = self.written.iter().filter(|written| {
            written.value["kind"] == document.value["kind"]
                && document.text("/metadata/name").contains(written.text("/metadata/name"))
        });
        let origin = alike.max_by_key(|written| {
            let shares_a_rule = rules(written).iter().any(|rule| rendered.contains(rule));
            (shares_a_rule, written.text("/metadata/name").len())
        });
        document.location = origin.map_or(&self.fallback, |origin| &origin.location).clone();
        let (written, lines) = origin.map(|it| (rules(it), &it.rule_lines[..])).unwrap_or_default();
        let line_of =
            |rule| written.iter().position(|it| it == rule).and_then(|index| lines.get(index));
        document.rule_lines =
            rendered.iter().map(|rule| *line_of(rule).unwrap_or(&document.location.line)).collect();
    }
}
