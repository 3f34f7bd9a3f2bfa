//! Time and peak memory of `ownerrefs lint`, each input at two sizes to show that time grows linearly.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use serde_json::{Value, json};
use testkit::{
    cases::definition,
    items,
    objects::{blocking, object, owned, rule},
    process::{built, command},
    rbac::grant,
};

use crate::{table, verdict};

fn account(name: &str) -> Value {
    json!({"kind": "ServiceAccount", "name": name, "namespace": "ops"})
}

fn reconciles(index: usize) -> Vec<Value> {
    let (group, plural) = (format!("g{index}.example"), format!("things{index}"));
    vec![
        rule(&group, &plural, &["get", "list", "watch", "create", "update"]),
        rule(&group, &format!("{plural}/status"), &["update"]),
        rule("", "services", &["create", "update"]),
    ]
}

/// Each CRD has a role that is aggregated to `edit`, and one account is bound to `edit`.
fn aggregated(count: usize) -> Vec<Value> {
    let [_, mut binding] = grant("editor", &account("editor"), None, &[]);
    binding["roleRef"]["name"] = "edit".into();
    let each = (0..count).flat_map(|index| {
        let [mut role, _] = grant(&format!("r{index}"), &Value::Null, None, &reconciles(index));
        role["metadata"]["labels"] = json!({"rbac.authorization.k8s.io/aggregate-to-edit": "true"});
        let names = json!({"group": format!("g{index}.example"), "kind": format!("Thing{index}"), "plural": format!("things{index}")});
        [definition(&names), role]
    });
    each.chain([binding]).collect()
}

/// Half are cluster-wide. They are spread over `accounts` accounts.
fn pairs(count: usize, accounts: usize) -> Vec<Value> {
    let pair = |index: usize| {
        let (subject, namespace) =
            (account(&format!("a{}", index % accounts)), format!("n{index}"));
        grant(
            &format!("r{index}"),
            &subject,
            (index % 2 == 1).then_some(&namespace),
            &reconciles(index),
        )
    };
    (0..count).flat_map(pair).collect()
}

/// Each event creates another object with a blocking reference, so that all have to be remembered.
fn write_log(path: &Path, count: usize, is_array: bool) {
    let mut log = BufWriter::new(File::create(path).unwrap());
    for index in 0..count {
        let (namespace, name) = (format!("shop-{}", index % 1000), format!("web-{index}"));
        let mut owner = blocking("g0.example/v1", "Thing0", &name);
        owner["uid"] = format!("6f1d3c1e-8f0a-4b52-9c3d-{index:012}").into();
        let event = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "Request", "stage": "ResponseComplete",
            "verb": "create", "requestURI": format!("/api/v1/namespaces/{namespace}/services"),
            "user": {"username": "system:serviceaccount:ops:editor", "groups": ["system:serviceaccounts", "system:authenticated"]},
            "objectRef": {"resource": "services", "namespace": namespace, "name": name, "apiVersion": "v1"},
            "responseStatus": {"metadata": {}, "code": 201},
            "requestObject": owned(object("v1", "Service", &namespace, &name), &[owner]),
            "annotations": {"authorization.k8s.io/decision": "allow"},
        });
        match (is_array, index) {
            (false, _) => writeln!(log, "{event}").unwrap(),
            (true, 0) => write!(log, "[{event}").unwrap(),
            (true, _) => write!(log, ",{event}").unwrap(),
        }
    }
    log.write_all(if is_array { b"]" } else { b"" }).unwrap();
    log.flush().unwrap();
}

/// Seconds and megabytes of a run that must report `findings` findings.
fn measure(folder: &Path, arguments: &[&str], findings: usize) -> (f64, f64) {
    let mut timed = command("time");
    timed.current_dir(folder).args(["--quiet", "--format=%e %M", "--output=usage"]);
    let ran = timed
        .arg(built("ownerrefs"))
        .args(["lint", "-o", "json"])
        .args(arguments)
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&ran.stdout).unwrap();
    assert_eq!(items(&report["findings"]).len(), findings);
    let usage = fs::read_to_string(folder.join("usage")).unwrap();
    let (seconds, kibibytes) = usage.trim().split_once(' ').unwrap();
    (seconds.parse().unwrap(), kibibytes.parse::<f64>().unwrap() * 1024.0 / 1e6)
}

pub fn run() {
    let folder = tempfile::TempDir::new().unwrap();
    let folder = folder.path();
    let write = |objects: &[Value]| {
        let documents =
            objects.iter().map(|it| format!("---\n{}", ownerrefs_model::manifest::to_yaml(it)));
        fs::write(folder.join("all.yaml"), documents.collect::<String>()).unwrap();
    };
    table(&["input", "count", "time", "peak memory"]);
    type Objects = fn(usize) -> Vec<Value>;
    let inputs: [(&str, usize, Objects); 3] = [
        ("CRDs with `aggregate-to-edit` roles, and one binding to `edit`", 1000, aggregated),
        ("role and binding pairs, an account for each", 5000, |count| pairs(count, count)),
        ("role and binding pairs, all of one account", 5000, |count| pairs(count, 1)),
    ];
    for (name, budgeted, objects) in inputs {
        for count in [budgeted, 4 * budgeted] {
            write(&objects(count));
            let (seconds, megabytes) = measure(folder, &["all.yaml"], count);
            let verdict = verdict(count > budgeted || seconds < 2.0);
            println!("| {name} | {count} | {seconds:.2} s{verdict} | {megabytes:.0} MB |");
        }
    }
    write(&aggregated(1));
    for (count, is_array) in [(250_000, false), (1_000_000, false), (1_000_000, true)] {
        write_log(&folder.join("audit.log"), count, is_array);
        let form = if is_array { ", in one JSON array" } else { "" };
        let (seconds, megabytes) = measure(folder, &["all.yaml", "--audit-log", "audit.log"], 1);
        let verdict = verdict(megabytes < 200.0);
        println!(
            "| audit events, each with a blocking reference{form} | {count} | {seconds:.2} s | {megabytes:.0} MB{verdict} |"
        );
    }
}
