//! Wraps a real audit log as each vendor exports one. The envelopes follow the vendors' references and
//! public readers of their logs, and were not taken from real exports.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};
use testkit::{items, text};

use crate::Farm;

impl Farm {
    /// `ownerrefs lint ARGUMENTS` must find the same in every form of the log, and read all of it.
    pub fn assert_every_export_agrees(&self, arguments: &str) {
        self.shell("cp audit.log plain");
        let log = fs::read_to_string(self.plane.file("plain")).unwrap();
        let events: Vec<Value> =
            log.lines().map_while(|it| serde_json::from_str(it).ok()).collect();
        let answer = |log: &str| {
            fs::write(self.plane.file("export"), log).unwrap();
            let report =
                self.report(&format!("gzip <export | ownerrefs lint {arguments} --audit-log -"));
            let findings = items(&report["findings"]).iter();
            // Findings come in the order of their lines, which differ between the forms.
            let findings: BTreeSet<_> = findings
                .map(|it| json!([it["message"], it["likelihood"], it["grants"]]).to_string())
                .collect();
            assert!(!findings.is_empty(), "{report:#}");
            json!([findings, report["repaired"], report["unlisted"]])
        };
        let expected = answer(&lines(&events, Value::to_string));
        for (form, export) in exports(&events) {
            assert_eq!(answer(&export), expected, "{form}");
        }
    }
}

fn lines(records: &[Value], line: impl Fn(&Value) -> String) -> String {
    records.iter().map(|record| line(record) + "\n").collect()
}

fn exports(events: &[Value]) -> [(&'static str, String); 13] {
    let each = |wrap: fn(&Value) -> Value| events.iter().map(wrap).collect::<Vec<_>>();
    let log_events = each(|it| json!({"timestamp": 1, "message": it.to_string()}));
    let resource_logs =
        each(|it| json!({"category": "kube-audit", "properties": {"log": it.to_string()}}));
    let (entries, time) = (each(log_entry), "2026-01-01T00:00:00.000Z");
    let subscription =
        |batch: &[Value]| json!({"messageType": "DATA_MESSAGE", "logEvents": batch}).to_string();
    let as_strings = |mut row: Value| {
        for column in row.as_object_mut().unwrap().values_mut().filter(|it| !it.is_string()) {
            *column = if column.is_null() { "None".into() } else { column.to_string().into() };
        }
        row
    };
    [
        (
            "filter-log-events",
            format!("{:#}", json!({"events": log_events, "searchedLogStreams": []})),
        ),
        ("logs tail", lines(events, |it| format!("{time} kube-apiserver-audit-0 {it}"))),
        ("a subscription", log_events.chunks(50).map(subscription).collect()),
        ("an export to S3", lines(events, |it| format!("{time} {it}"))),
        ("gcloud logging read", format!("{:#}", json!(entries))),
        ("a sink of Cloud Logging", lines(&entries, Value::to_string)),
        ("AKSAudit", json!(each(row)).to_string()),
        (
            "az monitor log-analytics query",
            format!("{:#}", Value::from_iter(events.iter().map(row).map(as_strings))),
        ),
        ("AzureDiagnostics", json!(each(|it| json!({"log_s": it.to_string()}))).to_string()),
        ("a storage account", lines(&resource_logs, Value::to_string)),
        (
            "Event Hubs",
            resource_logs.chunks(50).map(|it| json!({"records": it}).to_string()).collect(),
        ),
        ("oc adm node-logs", lines(events, |it| format!("master-0 {it}"))),
        ("jq", lines(events, |it| format!("{it:#}"))),
    ]
}

fn requester(event: &Value) -> &Value {
    event.get("impersonatedUser").unwrap_or(&event["user"])
}

fn row(event: &Value) -> Value {
    json!({
        "Stage": event["stage"], "Verb": event["verb"], "RequestUri": event["requestURI"],
        "User": requester(event), "ObjectRef": event["objectRef"], "Annotations": event["annotations"],
        "ResponseStatus": event["responseStatus"], "StageReceivedTime": event["stageTimestamp"],
        "RequestObject": event["requestObject"], "ResponseObject": event["responseObject"],
    })
}

fn log_entry(event: &Value) -> Value {
    let field = |name: &str| event["objectRef"][name].as_str();
    let (group, version) = (field("apiGroup").or(Some("core")), field("apiVersion"));
    let namespace = field("namespace").filter(|_| field("resource") != Some("namespaces"));
    let scope = [group, version, namespace.and(Some("namespaces")), namespace];
    let path = scope.into_iter().chain(["resource", "name", "subresource"].map(field));
    let method = [Some("io.k8s"), group, version, field("resource"), Some(text(&event["verb"]))];
    let status = match event["responseStatus"]["code"].as_u64() {
        Some(409) => json!({"code": 6}),
        Some(400..) => json!({"code": 7, "message": event["responseStatus"]["message"]}),
        _ => json!({}),
    };
    let payload = json!({
        "serviceName": if event["stage"] == "ResponseComplete" { "k8s.io" } else { "other" },
        "methodName": method.into_iter().flatten().collect::<Vec<_>>().join("."),
        "resourceName": path.flatten().collect::<Vec<_>>().join("/"),
        "authenticationInfo": {"principalEmail": requester(event)["username"]},
        "status": status, "request": event["requestObject"], "response": event["responseObject"],
    });
    json!({"protoPayload": payload, "labels": event["annotations"], "timestamp": event["stageTimestamp"]})
}
