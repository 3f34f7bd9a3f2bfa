//! SARIF 2.1.0, for code scanning.

use std::{collections::BTreeSet, path::Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::report::{Entry, Holder, Report};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(report: &Report) -> Value {
    let rules: BTreeSet<_> = report.findings.iter().map(|entry| entry.rule).collect();
    let rules: Vec<_> = rules.into_iter().map(|id| json!({"id": id})).collect();
    let notes: Vec<_> = report
        .notes
        .iter()
        .map(|note| json!({"level": "warning", "message": {"text": note}}))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "ownerrefs", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notes}],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(entry: &Entry) -> Value {
    let mut place = json!({});
    if let Some(location) = &entry.location {
        let file = location.file.replace(std::path::MAIN_SEPARATOR, "/");
        let scheme = if Path::new(&file).has_root() { "file://" } else { "" };
        let uri = format!(
            "{scheme}{}",
            utf8_percent_encode(file.trim_start_matches("./"), NOT_IN_A_PATH)
        );
        place["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri}, "region": {"startLine": location.line}});
    }
    if let Some(object) = &entry.object {
        place["logicalLocations"] = json!([{"name": object.name, "fullyQualifiedName": object.to_string(), "kind": "resource"}]);
    }
    let mut text = entry.message.clone();
    append_tree(&mut text, &entry.held_by, 0);
    json!({
        "ruleId": entry.rule, "level": entry.level, "message": {"text": text},
        "locations": [place], "properties": {"likelihood": entry.likelihood},
    })
}

fn append_tree(text: &mut String, holders: &[Holder], depth: usize) {
    for holder in holders {
        *text += &format!("\n{}- {}", "  ".repeat(depth), holder.message);
        append_tree(text, &holder.held_by, depth + 1);
    }
}
