//! Renders a chart with its default values, or as nearly so as helm accepts.

use std::{
    ffi::OsStr,
    fs,
    path::{Component, Path, PathBuf},
};

use owner_references_policy::text::printable;
use ownerrefs_model::words::shown;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::tool::{self, Failure};
use crate::sources::input;

/// How many times helm is run for one chart.
const MAX_ATTEMPTS: usize = 10;
/// What helm reads in a chart's folder.
pub const CONTENTS: [&str; 6] =
    ["templates", "crds", "charts", "Chart.yaml", "values.yaml", "values.schema.json"];

/// Some projects generate Chart.yaml when they release, and keep only values and templates.
pub fn is_chart(folder: &Path) -> bool {
    let has_file = |name| folder.join(name).is_file();
    let has_helpers = has_file("values.yaml") && has_file("templates/_helpers.tpl");
    (has_file("Chart.yaml") || has_helpers)
        && ["templates", "charts"].iter().any(|it| folder.join(it).is_dir())
}

/// A library chart has only templates for other charts, and installs nothing.
pub fn is_library(chart: &Path) -> bool {
    input::read_document(&chart.join("Chart.yaml")).is_ok_and(|it| it.value["type"] == "library")
}

pub fn has_rbac(chart: &Path) -> bool {
    let templates = tool::local(&chart.join("templates"));
    let files = input::walk(&templates).flatten().filter(|it| it.file_type().is_file());
    files.filter_map(|file| input::read(file.path()).ok()).any(|bytes| holds_rbac(&bytes))
}

/// Whether a template has a role or a binding.
pub fn holds_rbac(template: &[u8]) -> bool {
    let text = String::from_utf8_lossy(template);
    text.contains("roleRef") || (text.contains("apiGroups") && text.contains("verbs"))
}

pub struct Rendered {
    pub output: Vec<u8>,
    /// What had to be changed for helm to render it.
    pub departures: Vec<String>,
}

/// Renders the chart, or says why it cannot be. After each failure, it removes the cause if it can.
pub fn render(chart: &Path, namespace: &str) -> Result<Rendered, String> {
    let mut attempt = Attempt::new(chart);
    let mut error = String::new();
    for _ in 0..MAX_ATTEMPTS {
        match attempt.run(namespace) {
            Ok(output) => return Ok(Rendered { output, departures: attempt.departures() }),
            Err(Failure::NotOnPath) => return Err("helm is not on PATH".into()),
            Err(Failure::Failed(printed)) => error = printed,
        }
        if !attempt.remove_cause(&error).unwrap_or(false) {
            break;
        }
    }
    Err(format!(
        "`helm template` fails with the default values ({}): pipe its output, with yours, to `ownerrefs lint -`",
        in_words(&error)
    ))
}

struct Attempt<'a> {
    chart: &'a Path,
    /// The chart with the `changes`, which are in words.
    copy: Option<TempDir>,
    changes: Vec<String>,
    /// The versions of Kubernetes that are still to be tried. The last is the current one.
    versions: Vec<String>,
    /// A schema may refer to a URL, which helm would fetch.
    skips_schema: bool,
}

impl<'a> Attempt<'a> {
    fn new(chart: &'a Path) -> Self {
        Self { chart, copy: None, changes: Vec::new(), versions: Vec::new(), skips_schema: true }
    }

    fn run(&self, namespace: &str) -> Result<Vec<u8>, Failure> {
        let folder = self.copy.as_ref().map_or(tool::local(self.chart), |it| it.path().into());
        let mut flags = vec!["--include-crds".into(), format!("--namespace={namespace}")];
        flags.extend(self.versions.last().map(|version| format!("--kube-version={version}")));
        flags.extend(self.skips_schema.then(|| "--skip-schema-validation".into()));
        let arguments = ["template".as_ref(), folder.as_os_str()].into_iter();
        tool::run("helm", &Vec::from_iter(arguments.chain(flags.iter().map(OsStr::new))))
    }

    fn departures(self) -> Vec<String> {
        let version = self.versions.last().map(|version| format!("for Kubernetes {version}"));
        version.into_iter().chain(self.changes).collect()
    }

    /// Returns whether another attempt is worth making.
    fn remove_cause(&mut self, error: &str) -> anyhow::Result<bool> {
        let after = |words| error.split_once(words).and_then(|(_, rest)| rest.lines().next());
        if error.contains("unknown flag") {
            // Helm before 3.16 cannot skip a schema.
            return Ok(std::mem::take(&mut self.skips_schema));
        }
        if self.copy.is_none() && !self.chart.join("Chart.yaml").exists() {
            let name = tool::local(self.chart).canonicalize()?.file_name().map(OsStr::to_owned);
            let name = name.unwrap_or_default().to_string_lossy().into_owned();
            let description =
                json!({"apiVersion": "v2", "name": name, "version": "0.0.0", "appVersion": "0"});
            fs::write(self.copied()?.join("Chart.yaml"), description.to_string())?;
            self.changes.push("with a stand-in for its missing Chart.yaml".into());
            return Ok(true);
        }
        if let Some(constraint) = after("requires kubeVersion: ") {
            if self.versions.pop().is_none() {
                self.versions =
                    versions_near(constraint.split(" which ").next().unwrap_or_default());
            }
            return Ok(!self.versions.is_empty());
        }
        if let Some(missing) = after("missing in charts/ directory: ") {
            self.leave_out_dependencies(&Vec::from_iter(missing.split(',').map(str::trim)))?;
            let missing = printable(missing, 200);
            self.changes.push(format!(
                "without its dependencies that would have to be fetched ({missing})"
            ));
            return Ok(true);
        }
        // A template often requires a value, such as an image or a password, that no role depends on.
        let Some(template) = failed_template(error) else { return Ok(false) };
        let text = input::read(&self.chart.join(&template))?;
        // Its roles may be in a helper that it includes, and other templates need such a helper.
        let includes_rbac = String::from_utf8_lossy(&text).lines().any(|line| {
            let line = line.to_lowercase();
            line.contains("include") && (line.contains("rbac") || line.contains("role"))
        });
        let is_helper =
            template.file_name().is_some_and(|it| it.to_string_lossy().starts_with('_'));
        if holds_rbac(&text) || includes_rbac || is_helper {
            return Ok(false);
        }
        fs::remove_file(self.copied()?.join(&template))?;
        self.changes.push(format!("without {} ({})", shown(&template), in_words(error)));
        Ok(true)
    }

    /// The dependencies that are there stay declared, since a condition may switch them off.
    fn leave_out_dependencies(&mut self, missing: &[&str]) -> anyhow::Result<()> {
        let copy = self.copied()?;
        let files = ["Chart.yaml", "requirements.yaml"].map(|name| copy.join(name));
        for file in files.iter().filter(|file| file.is_file()) {
            let mut description = input::read_document(file)?.value;
            if let Some(Value::Array(dependencies)) = description.get_mut("dependencies") {
                dependencies.retain(|it| !missing.iter().any(|name| it["name"] == *name));
            }
            fs::write(file, description.to_string())?;
        }
        Ok(())
    }

    /// The folder of the copy, which is made when it is first needed.
    fn copied(&mut self) -> anyhow::Result<PathBuf> {
        if let Some(copy) = &self.copy {
            return Ok(copy.path().into());
        }
        let (chart, copy) = (tool::local(self.chart), TempDir::new()?);
        let ignore_file = Some(chart.join(".helmignore")).filter(|file| file.is_file());
        for path in input::walk(&chart).flatten().map(|it| it.into_path()).chain(ignore_file) {
            let target = copy.path().join(path.strip_prefix(&chart)?);
            if path.is_dir() {
                fs::create_dir_all(target)?;
            } else if path.is_file() {
                fs::write(target, fs::read(path)?)?;
            }
        }
        Ok(self.copy.insert(copy).path().into())
    }
}

/// The minor versions that a constraint such as `>=1.20.0 <1.29.0-0` names, and their neighbours.
fn versions_near(constraint: &str) -> Vec<String> {
    let versions = constraint.split(|c: char| !c.is_ascii_digit() && c != '.');
    let minors =
        versions.filter_map(|it| it.strip_prefix("1.")?.split('.').next()?.parse::<u16>().ok());
    let mut near: Vec<_> =
        minors.flat_map(|it| [it.saturating_sub(1), it, it.saturating_add(1)]).collect();
    near.sort_unstable();
    near.dedup();
    near.iter().map(|minor| format!("1.{minor}.0")).collect()
}

/// The path, within the chart, of the first template that an error names.
fn failed_template(error: &str) -> Option<PathBuf> {
    let mut words = error.split(|c: char| c.is_whitespace() || "():\"".contains(c));
    let (_chart_name, path) = words.find(|word| word.contains("/templates/"))?.split_once('/')?;
    // A chart can print any path, and the file will be removed from the copy.
    let is_inside = Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
    is_inside.then(|| path.into())
}

/// Helm's error on one line. If it comes from a Secret's template, it may quote a credential.
fn in_words(error: &str) -> String {
    let error = error.split_once("Error: ").map_or(error, |(_, rest)| rest);
    let is_secret = |it: &PathBuf| it.to_string_lossy().to_lowercase().contains("secret");
    match failed_template(error).filter(is_secret) {
        Some(template) => format!("an error in {}, which may quote a Secret", shown(&template)),
        None => {
            let lines = error.lines().map(str::trim).take_while(|line| !line.is_empty());
            printable(&Vec::from_iter(lines).join(" "), 400)
        }
    }
}
