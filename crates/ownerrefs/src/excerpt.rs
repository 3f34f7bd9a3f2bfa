//! Finds the line of a file to show under a finding.

use std::{collections::HashMap, path::Path};

use ownerrefs_model::report::{Finding, Origin};

use crate::sources::{input, manifests::lists_resource};

/// A longer line may hold a whole document, and so another object's contents.
const MAX_LINE_BYTES: usize = 240;

/// Only source and rules are shown. A sample or an audit event holds an object's contents.
pub fn add(findings: &mut [Finding], stdin: &[u8]) {
    let mut files = HashMap::new();
    for finding in findings {
        let Some(location) = &finding.location else { continue };
        let evidence = finding.evidence.iter().find(|it| it.location == finding.location);
        let Some(from @ (Origin::Source | Origin::Rules)) = evidence.map(|it| it.from) else {
            continue;
        };
        let lines =
            files.entry(location.file.clone()).or_insert_with(|| lines_of(&location.file, stdin));
        let onward = lines.iter().zip(1..).skip(location.line.saturating_sub(1));
        let granted = finding.grants.first().map(|grant| &*grant.access.resource);
        let resource = finding.subject.rule_entry.as_deref().or(granted).unwrap_or_default();
        // A rule spans several lines, of which we show the one that lists the resource.
        let found = onward.take_while(|(text, _)| !text.starts_with("---")).find(|(text, _)| {
            from == Origin::Source || (lists_resource(text, resource) && !could_hold_data(text))
        });
        let found = found.filter(|(text, _)| text.len() <= MAX_LINE_BYTES);
        finding.excerpt = found.map(|(text, line)| (line, text.trim().replace('\t', " ")));
    }
}

fn lines_of(file: &str, stdin: &[u8]) -> Vec<String> {
    let bytes = match Path::new(file) {
        _ if file == input::name_of(Path::new("-")) => stdin.to_vec(),
        path if path.is_file() => input::read(path).unwrap_or_default(),
        // A pipe cannot be read again.
        _ => Vec::new(),
    };
    String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
}

fn could_hold_data(line: &str) -> bool {
    ["data:", "data\"", "Data:", "Data\""]
        .iter()
        .any(|key| line.replace("metadata", "").contains(key))
}
