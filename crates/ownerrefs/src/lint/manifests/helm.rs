//! Renders a chart with its default values, and finds each object's template.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use ownerrefs_offline::manifest::{Document, Location};

use super::tool::{self, Failure};
use crate::lint::{excerpt, shown};

pub fn is_chart(folder: &Path) -> bool {
    folder.join("Chart.yaml").is_file()
        && ["templates", "charts"].iter().any(|it| folder.join(it).is_dir())
}

/// The rendered manifests, or why there are none.
pub fn render(chart: &Path, namespace: &str) -> Result<Vec<u8>, String> {
    let (local, namespace) = (tool::local(chart), format!("--namespace={namespace}"));
    let arguments =
        ["template".as_ref(), local.as_os_str(), "--include-crds".as_ref(), namespace.as_ref()];
    tool::run("helm", &arguments).map_err(|failure| match failure {
        Failure::NotOnPath => "helm is not on PATH".into(),
        Failure::Failed(printed) if printed.contains("missing in charts/") => {
            "its dependencies would have to be fetched: run `helm dependency build`".into()
        }
        Failure::Failed(_) => {
            "`helm template` fails with the default values: pipe its output, with yours, to `ownerrefs lint -`".into()
        }
    })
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
