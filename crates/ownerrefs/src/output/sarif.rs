//! SARIF 2.1.0, for code scanning.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    path::Path,
};

use owner_references_policy::text::printable;
use ownerrefs_model::{
    manifest::Location,
    report::{Finding, Holder, Id, Report, Summary},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
pub struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: Value,
    #[serde(serialize_with = "results")]
    results: &'a [Finding],
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<&'a Summary>,
}

pub fn log(report: &Report) -> Log<'_> {
    let rules: BTreeMap<_, _> =
        report.findings.iter().map(|it| (it.rule.as_str(), it.rule)).collect();
    let rules: Vec<_> = rules.into_values().map(rule).collect();
    let notes = report.incomplete().iter().chain(&report.notes);
    let notes = notes.map(|note| ("warning", note));
    let notes: Vec<_> = (report.failure.iter().map(|failure| ("error", failure)).chain(notes))
        .map(|(level, note)| json!({"level": level, "message": message(&printable(note, 4096))}))
        .collect();
    let run = Run {
        tool: json!({"driver": {"name": "ownerrefs", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: json!([{"executionSuccessful": report.failure.is_none(), "toolExecutionNotifications": notes}]),
        results: &report.findings,
        properties: report.summary.as_ref(),
    };
    Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }
}

/// Builds one result at a time, since each takes ten times the memory of its finding.
fn results<S: Serializer>(findings: &&[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    let mut namesakes = HashMap::new();
    serializer.collect_seq(findings.iter().map(|finding| {
        let fingerprint = fingerprint(finding);
        let occurrence = namesakes.entry(fingerprint.clone()).and_modify(|n| *n += 1).or_insert(1);
        result(finding, &format!("{fingerprint}:{occurrence}"))
    }))
}

fn rule(id: Id) -> Value {
    let (title, cause, cure) = id.help();
    json!({
        "id": id, "shortDescription": {"text": title}, "fullDescription": {"text": cause},
        "help": {"text": format!("{cause} {cure}"), "markdown": format!("{cause}\n\n{cure}")},
    })
}

fn result(finding: &Finding, fingerprint: &str) -> Value {
    let mut place = json!({"physicalLocation": physical(&location(finding))});
    if let Some(object) = &finding.subject.object {
        place["logicalLocations"] = json!([{"name": printable(&object.name, 253), "fullyQualifiedName": object.to_string(), "kind": "resource"}]);
    }
    let mut text = finding.message.clone();
    finding.evidence.iter().for_each(|evidence| text += &format!("\n- {}", evidence.message));
    append_tree(&mut text, &finding.held_by, 0);
    for step in &finding.next_steps {
        text += &format!("\n{}: {}", step.label, step.message);
        step.commands.iter().for_each(|command| text += &format!("\n    {command}"));
    }
    if !finding.install_methods.is_empty() {
        text += &format!("\n- install methods: {}", finding.install_methods.join(", "));
    }
    // GitHub reads only the second of these.
    let fingerprints = json!({"ownerrefs/v1": fingerprint, "primaryLocationLineHash": fingerprint});
    let mut result = json!({
        "ruleId": finding.rule, "level": finding.level, "message": message(&text), "locations": [place],
        "partialFingerprints": fingerprints, "properties": {"likelihood": finding.likelihood},
    });
    let related = finding.evidence.iter().filter(|evidence| evidence.location != finding.location);
    let related = related.enumerate().filter_map(|(id, evidence)| {
        let place = physical(evidence.location.as_ref()?);
        Some(json!({"id": id, "physicalLocation": place, "message": message(&evidence.message)}))
    });
    if let related @ [_, ..] = &related.collect::<Vec<_>>()[..] {
        result["relatedLocations"] = related.into();
    }
    result
}

/// GitHub rejects a result with no file, so what is in a cluster gets a path that names it.
fn location(finding: &Finding) -> Location {
    finding.location.clone().unwrap_or_else(|| {
        let object =
            finding.subject.object.iter().flat_map(|it| [&*it.namespace, &it.kind, &it.name]);
        let path: Vec<_> =
            ["cluster"].into_iter().chain(object).filter(|it| !it.is_empty()).collect();
        Location { file: path.join("/").into(), line: 1 }
    })
}

fn physical(location: &Location) -> Value {
    json!({"artifactLocation": {"uri": uri(&location.file)}, "region": {"startLine": location.line}})
}

/// Relative to the working folder if it lies there, since code scanning looks in the checkout.
fn uri(file: &str) -> String {
    let (path, here) = (Path::new(file), env::current_dir().unwrap_or_default());
    let path = path.strip_prefix(here).unwrap_or(path);
    let file = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let (prefix, rest) = match file.split_once(':') {
        _ if !path.has_root() => (String::new(), file.trim_start_matches("./")),
        Some((drive, rest)) if !file.starts_with('/') => (format!("file:///{drive}:"), rest),
        _ => ("file://".into(), &*file),
    };
    format!("{prefix}{}", utf8_percent_encode(rest, NOT_IN_A_PATH))
}

/// Tells a finding from others, and stays as lines move and as the evidence changes.
fn fingerprint(finding: &Finding) -> String {
    let subject = match (finding.grants.first(), &finding.subject.object) {
        (Some(grant), _) => {
            json!([grant.user, grant.access.group, grant.access.rbac_resource(), grant.access.verb])
        }
        (None, Some(object)) => json!(object),
        (None, None) => json!(finding.message),
    };
    let file = finding.location.as_ref().map(|location| uri(&location.file));
    let digest = Sha256::digest(json!([finding.rule, file, subject]).to_string());
    digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

/// In a SARIF message, braces mark an argument and square brackets a link.
fn message(text: &str) -> Value {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '{' | '}' => escaped.extend([c, c]),
            '[' | ']' | '\\' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    json!({"text": escaped})
}

fn append_tree(text: &mut String, holders: &[Holder], depth: usize) {
    for holder in holders {
        *text += &format!("\n{}- {}", "  ".repeat(depth), holder.message);
        append_tree(text, &holder.held_by, depth + 1);
    }
}
