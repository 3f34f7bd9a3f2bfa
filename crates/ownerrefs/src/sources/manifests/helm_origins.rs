//! Finds the template that each object of a rendered chart comes from.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use ownerrefs_model::manifest::{Document, Location};

/// Where the parts of a rendered chart come from.
pub struct Origins {
    /// Each `# Source:` comment's line, and its file.
    sources: Vec<(usize, PathBuf)>,
    /// The lines of each template, and the index of the line that was found last.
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
            seek(&|text| !first.is_empty() && lists_resource(text, first))
        });
        document.rule_lines = rule_lines.collect();
        document.location = Location::new(&file, line);
    }
}

/// Whether this line of a rule has `resource`, or one of its subresources, as an entry of a list.
/// It works on text, because a template is not valid YAML.
pub fn lists_resource(line: &str, resource: &str) -> bool {
    let key =
        line.split_once("resources").filter(|(before, _)| !before.ends_with(char::is_alphanumeric));
    let is_list = key.is_some() || line.trim_start().starts_with(['-', '"', '\'']);
    let list = key.map_or(line, |(_, list)| list);
    let mut words = list.split(|c: char| c.is_whitespace() || "[]{},\"'".contains(c));
    is_list && words.any(|word| word == resource || word.split('/').next() == Some(resource))
}
