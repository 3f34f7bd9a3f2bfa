//! Renders a chart with its default values, and finds each object's template.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use ownerrefs_model::manifest::{Document, Location};
use tempfile::TempDir;

use super::tool::{self, Failure};
use crate::{
    lint::excerpt,
    sources::input::{self, shown},
};

pub fn is_chart(folder: &Path) -> bool {
    folder.join("Chart.yaml").is_file()
        && ["templates", "charts"].iter().any(|it| folder.join(it).is_dir())
}

/// A library chart only lends templates to others.
pub fn is_library(chart: &Path) -> bool {
    input::read_document(&chart.join("Chart.yaml")).is_ok_and(|it| it.value["type"] == "library")
}

/// The rendered manifests and how they were rendered, or why there are none.
pub fn render(chart: &Path, namespace: &str) -> Result<(Vec<u8>, &'static str), String> {
    match template(chart, namespace) {
        Ok(rendered) => Ok((rendered, "with the default values")),
        Err(Failure::NotOnPath) => Err("helm is not on PATH".into()),
        Err(Failure::Failed(printed)) if printed.contains("missing in charts/") => {
            let alone = without_dependencies(chart).ok().and_then(|copy| template(copy.path(), namespace).ok());
            alone.map(|rendered| (rendered, "with the default values, and without its dependencies")).ok_or_else(|| {
                "its dependencies would have to be fetched: run `helm dependency build`".into()
            })
        }
        Err(Failure::Failed(_)) => Err(
            "`helm template` fails with the default values: pipe its output, with yours, to `ownerrefs lint -`".into(),
        ),
    }
}

fn template(chart: &Path, namespace: &str) -> Result<Vec<u8>, Failure> {
    let (local, namespace) = (tool::local(chart), format!("--namespace={namespace}"));
    tool::run(
        "helm",
        &["template".as_ref(), local.as_os_str(), "--include-crds".as_ref(), namespace.as_ref()],
    )
}

/// A copy of the chart that declares no dependency. An operator's own roles seldom need one.
fn without_dependencies(chart: &Path) -> anyhow::Result<TempDir> {
    let (chart, copy) = (tool::local(chart), TempDir::new()?);
    for entry in input::walk(&chart).flatten() {
        let below = entry.path().strip_prefix(&chart)?;
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy.path().join(below))?;
        } else if entry.file_type().is_file() && below != Path::new("requirements.yaml") {
            fs::write(copy.path().join(below), fs::read(entry.path())?)?;
        }
    }
    let mut description = input::read_document(&chart.join("Chart.yaml"))?.value;
    description.as_object_mut().map(|fields| fields.remove("dependencies"));
    fs::write(copy.path().join("Chart.yaml"), description.to_string())?;
    Ok(copy)
}

/// Where the parts of a rendered chart come from.
pub struct Origins {
    /// Each `# Source:` comment's line, and its file.
    sources: Vec<(usize, PathBuf)>,
    /// The lines of each template, and how far its objects have been found in it.
    templates: HashMap<PathBuf, (Vec<String>, usize)>,
    chart: PathBuf,
}

impl Origins {
    pub fn new(chart: &Path, rendered: &[u8]) -> Self {
        let text = String::from_utf8_lossy(rendered);
        let sources = text.lines().zip(1..).filter_map(|(text, line)| {
            let (_chart_name, file) = text.strip_prefix("# Source: ")?.split_once('/')?;
            Some((line, chart.join(file)))
        });
        Self { sources: sources.collect(), templates: HashMap::new(), chart: chart.into() }
    }

    pub fn relocate(&mut self, document: &mut Document) {
        let before = self.sources.partition_point(|(line, _)| *line <= document.location.line);
        let source =
            self.sources[..before].last().map(|(_, file)| file).filter(|file| file.is_file());
        // A packed dependency has no file to point to.
        let file = source.cloned().unwrap_or_else(|| self.chart.join("Chart.yaml"));
        let (lines, cursor) = self.templates.entry(file.clone()).or_insert_with(|| {
            (fs::read_to_string(&file).unwrap_or_default().lines().map(String::from).collect(), 0)
        });
        // Objects and rules keep their order, so each is sought from where the last was found.
        let mut seek = |is_it: &dyn Fn(&str) -> bool| {
            let onward = (*cursor..lines.len()).chain(0..*cursor);
            *cursor = onward.into_iter().find(|index| is_it(&lines[*index])).unwrap_or(*cursor);
            *cursor + 1
        };
        let kind = format!("kind: {}", document.text("/kind"));
        let line = seek(&|text| text.trim_end() == kind);
        let rules = document.value["rules"].as_array().into_iter().flatten();
        let rule_lines = rules.map(|rule| {
            let first = rule["resources"][0].as_str().unwrap_or_default();
            seek(&|text| !first.is_empty() && excerpt::names(text, first))
        });
        document.rule_lines = rule_lines.collect();
        document.location = Location { file: shown(&file).into(), line };
    }
}
