//! The line of a file to show under a finding.

use std::{collections::HashMap, path::Path, sync::Arc};

use ownerrefs_model::report::{Finding, Origin};

use crate::sources::input;

/// A longer line may hold a whole document, and so another object's contents.
const MAX_LINE_BYTES: usize = 240;

/// Shows code and rules. A sample or an audit event holds an object's contents, so it is not shown.
pub fn add(entries: &mut [Finding], stdin: &[u8]) {
    let mut files: HashMap<Arc<str>, Vec<String>> = HashMap::new();
    for entry in entries {
        let Some(location) = &entry.location else { continue };
        let shown = entry.evidence.iter().find(|evidence| evidence.location == entry.location);
        let Some(from @ (Origin::Source | Origin::Rules)) = shown.map(|it| it.from) else {
            continue;
        };
        let lines = files.entry(location.file.clone()).or_insert_with(|| {
            let path = Path::new(&*location.file);
            let bytes = match *location.file == input::name_of(Path::new("-")) {
                true => stdin.to_vec(),
                // A pipe cannot be read again.
                false => {
                    path.is_file().then(|| input::read(path).ok()).flatten().unwrap_or_default()
                }
            };
            String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
        });
        let mut onward = lines.iter().zip(1..).skip(location.line.saturating_sub(1));
        let found = match from {
            Origin::Source => onward.next(),
            // A rule spans several lines. The one that names the resource says most.
            _ => onward
                .take_while(|(text, _)| !text.starts_with("---"))
                .find(|(text, _)| names(text, subject(entry)) && !could_hold_data(text)),
        };
        let found = found.filter(|(text, _)| text.len() <= MAX_LINE_BYTES);
        entry.excerpt = found.map(|(text, line)| (line, text.trim().replace('\t', " ")));
    }
}

/// The resource as the rule spells it. A dead rule's message starts with that.
fn subject(entry: &Finding) -> &str {
    let first_word = entry.message.split(' ').next().filter(|word| word.contains('/'));
    first_word.or(entry.grants.first().map(|grant| &*grant.access.resource)).unwrap_or_default()
}

/// Whether `resource`, or one of its subresources, is a whole entry of a list in this line.
pub fn names(line: &str, resource: &str) -> bool {
    let listed = line
        .split_once("resources")
        .map_or(line, |(key, list)| if key.ends_with(char::is_alphanumeric) { line } else { list });
    let is_entry = listed.len() < line.len() || line.trim_start().starts_with(['-', '"', '\'']);
    let mut words = listed.split(|c: char| c.is_whitespace() || "[]{},\"'".contains(c));
    is_entry && words.any(|word| word == resource || word.split('/').next() == Some(resource))
}

fn could_hold_data(line: &str) -> bool {
    ["data:", "data\"", "Data:", "Data\""]
        .iter()
        .any(|key| line.replace("metadata", "").contains(key))
}
