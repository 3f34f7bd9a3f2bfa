//! Renders a chart with its default values, or as nearly so as helm accepts.

use std::{fs, path::Path};

use owner_references_policy::text::printable;
use ownerrefs_model::words::some_of;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::tool::{self, Failure};
use crate::sources::input;

/// What helm reads in a chart's folder.
pub const CONTENTS: [&str; 6] =
    ["templates", "crds", "charts", "Chart.yaml", "values.yaml", "values.schema.json"];

/// In lower case, what marks a template that renders a role, a binding, a ServiceAccount or a CRD, or that others include.
const NEEDED_FOR_RBAC: [&str; 5] =
    ["roleref", "apigroups", "kind: serviceaccount", "kind: customresourcedefinition", "define \""];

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

/// Renders a copy of the chart that needs no download, or says why helm cannot.
pub fn render(chart: &Path, namespace: &str) -> Result<Rendered, String> {
    let cannot_copy = |error: anyhow::Error| format!("cannot copy the chart: {error:#}");
    let copy = TempDir::new().map_err(|error| cannot_copy(error.into()))?;
    let mut departures = prepare(chart, copy.path()).map_err(cannot_copy)?;
    let namespace = format!("--namespace={namespace}");
    let render = || tool::run("helm", "template", copy.path(), &["--include-crds", &namespace]);
    let error = match render() {
        Ok(output) => return Ok(Rendered { output, departures }),
        Err(Failure::NotOnPath) => return Err("helm is not on PATH".into()),
        Err(Failure::Failed(printed)) => in_words(&printed),
    };
    // A template often requires a value, such as an image or a password, that no role depends on.
    keep_only_rbac(copy.path()).map_err(cannot_copy)?;
    let output = render().map_err(|_| {
        format!("`helm template` fails with the default values ({error}): pipe its output, with yours, to `ownerrefs lint -`")
    })?;
    departures.push(format!("with only its RBAC, because another template fails ({error})"));
    Ok(Rendered { output, departures })
}

/// Copies the chart without what would keep helm from rendering it offline. Returns the changes that matter, in words.
fn prepare(chart: &Path, copy: &Path) -> anyhow::Result<Vec<String>> {
    let (chart, mut departures) = (tool::local(chart), Vec::new());
    let ignore_file = Some(chart.join(".helmignore")).filter(|file| file.is_file());
    for path in input::walk(&chart).flatten().map(|it| it.into_path()).chain(ignore_file) {
        let target = copy.join(path.strip_prefix(&chart)?);
        if path.is_dir() {
            fs::create_dir_all(target)?;
        // A schema may refer to a URL, which helm would fetch.
        } else if path.is_file() && !path.ends_with("values.schema.json") {
            fs::write(target, fs::read(path)?)?;
        }
    }
    if !copy.join("Chart.yaml").exists() {
        let name =
            chart.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let description =
            json!({"apiVersion": "v2", "name": name, "version": "0.0.0", "appVersion": "0"});
        fs::write(copy.join("Chart.yaml"), description.to_string())?;
        departures.push("with a stand-in for its missing Chart.yaml".into());
    }
    for file in ["Chart.yaml", "requirements.yaml"].map(|name| copy.join(name)) {
        // Helm names the fault of a file that cannot be read.
        let Ok(Value::Object(mut description)) = input::read_document(&file).map(|it| it.value)
        else {
            continue;
        };
        let mut is_changed = description.remove("kubeVersion").is_some();
        // The dependencies that are there stay declared, since a condition may switch them off.
        if let Some(Value::Array(dependencies)) = description.get_mut("dependencies") {
            let missing = dependencies.extract_if(.., |it| !has_dependency(copy, &it["name"]));
            let names =
                some_of(missing.map(|it| printable(it["name"].as_str().unwrap_or_default(), 63)));
            is_changed |= !names.is_empty();
            departures.extend((!names.is_empty()).then(|| {
                format!("without its dependencies that would have to be fetched ({names})")
            }));
        }
        if is_changed {
            fs::write(file, Value::Object(description).to_string())?;
        }
    }
    Ok(departures)
}

/// Whether the folder `charts` holds the chart called `name`, packed or not.
fn has_dependency(chart: &Path, name: &Value) -> bool {
    let prefix = format!("{}-", name.as_str().unwrap_or_default());
    fs::read_dir(chart.join("charts")).into_iter().flatten().flatten().any(|entry| {
        let is_packed =
            entry.path().is_file() && entry.file_name().to_string_lossy().starts_with(&prefix);
        is_packed
            || input::read_document(&entry.path().join("Chart.yaml"))
                .is_ok_and(|it| it.value["name"] == *name)
    })
}

fn keep_only_rbac(copy: &Path) -> anyhow::Result<()> {
    for entry in input::walk(copy).flatten().filter(|it| it.file_type().is_file()) {
        let text = String::from_utf8_lossy(&input::read(entry.path())?).to_lowercase();
        let is_template = entry.path().strip_prefix(copy)?.iter().any(|part| part == "templates");
        let includes_rbac = |line: &str| {
            line.contains("include") && (line.contains("rbac") || line.contains("role"))
        };
        let is_needed = NEEDED_FOR_RBAC.iter().any(|word| text.contains(word));
        if is_template && !is_needed && !text.lines().any(includes_rbac) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Helm's error on one line. If the error comes from a Secret's template, it may quote a credential.
fn in_words(error: &str) -> String {
    let error = error.split_once("Error: ").map_or(error, |(_, rest)| rest);
    let mut words = error.split(|c: char| c.is_whitespace() || "():\"".contains(c));
    match words
        .find(|word| word.contains("/templates/"))
        .filter(|it| it.to_lowercase().contains("secret"))
    {
        Some(template) => {
            format!("an error in {}, which may quote a Secret", printable(template, 200))
        }
        None => {
            let lines = error.lines().map(str::trim).take_while(|line| !line.is_empty());
            printable(&Vec::from_iter(lines).join(" "), 400)
        }
    }
}
