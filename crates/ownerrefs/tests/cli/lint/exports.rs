//! What is particular to one form of log. The tests of `rollout` wrap a real log in each vendor's form.

use serde_json::{Value, json};
use testkit::assert_mentions;

use super::{
    account,
    audit_log::{NEEDS, OPERATOR, RULES, herd, with_body},
    grants,
};
use crate::{Scratch, each};

const FOUND: [&str; 1] = ["op * herds/finalizers update"];

fn lint(log: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("op.yaml", account("op", None, RULES));
    scratch.write("log", log);
    scratch.run("lint op.yaml --audit-log log --likelihood certain -o json").json()
}

#[test]
fn a_finding_points_to_the_line_of_its_record() {
    let mut event = with_body("create", &[herd()]);
    event["userAgent"] = r#"} ] \" "items": [ {\"#.into();
    for (log, line) in [
        (format!("\u{feff}[\r\n{event:#}\r\n]"), 2),
        (format!("\n\n[pod/a/b] {event}"), 3),
        (format!("{:#}", json!({"apiVersion": "audit.k8s.io/v1", "items": [event], "z": [{}]})), 4),
        (format!("{{\"items\": []}}{}\n", json!({"items": [event]})), 1),
    ] {
        let report = lint(&log);
        assert_eq!(each(&report, "/evidence/1/line"), [line.to_string()], "{log}");
        assert_eq!(report["unlisted"], Value::Null, "{log}");
    }
}

#[test]
fn an_export_that_was_cut_short_is_not_called_clean() {
    let event = with_body("create", &[]);
    let page =
        json!({"events": [{"timestamp": 1, "message": event.to_string()}], "nextToken": "a"});
    for (log, note) in [
        (format!("[{event},"), "ends before its list"),
        (format!("{{\"items\": [{event}"), "ends before its list"),
        (page.to_string(), "ends before its list"),
        (format!("{{\"user\": {{\n{event}"), "log:1: skipped 1 record"),
        (format!("{event}\n{{\n  \"verb\": \"create\",\n"), "log:2: skipped 1 record"),
        (format!("{{\"a\": \"{}\"}}{event}", "x".repeat(16 << 20)), "log:1: skipped 1 record"),
    ] {
        let report = lint(&log);
        assert_mentions(&report["notes"].to_string(), &[note, "holds 1 event"]);
        assert_eq!(report["unlisted"], json!(["log"]));
    }
}

#[test]
fn cloud_logging_lacks_groups_and_may_start_with_the_newest_entry() {
    let entry = |user: &str, time: &str| {
        json!({"timestamp": time, "protoPayload": {
            "serviceName": "k8s.io", "methodName": "io.k8s.core.v1.secrets.create", "status": {},
            "resourceName": "core/v1/namespaces/shop/secrets/key",
            "authenticationInfo": {"principalEmail": user},
            "request": with_body("create", &[herd()])["requestObject"],
        }})
    };
    let other = json!({"protoPayload": {"serviceName": "container.googleapis.com"}});
    let (late, early) = ("2026-01-02T00:00:00Z", "2026-01-01T00:00:00Z");
    let report =
        lint(&json!([entry(OPERATOR, late), other, entry("ann@example.com", early)]).to_string());
    assert_eq!(grants(&report), FOUND);
    assert_mentions(&report["notes"].to_string(), &["holds 2 events", "no groups", "its newest"]);
}

#[test]
fn gatekeepers_own_record_names_the_grant() {
    let message = format!("{OPERATOR} may not block the deletion of Herd \"h\": it {NEEDS}");
    let fields = |kind: &str, action: &str| {
        json!({
            "process": "admission", "event_type": "violation", "constraint_kind": kind,
            "constraint_action": action, "resource_group": "", "resource_kind": "Secret",
            "resource_namespace": "shop", "resource_name": "key", "request_username": OPERATOR,
        })
    };
    let logged = |kind: &str, action: &str| {
        let mut line = fields(kind, action);
        line["msg"] = format!("denied admission: {message}").into();
        format!("{}\n{line}\n", json!({"level": "info", "msg": "serving webhook server"}))
    };
    let event = json!({
        "metadata": {"annotations": fields("OwnerReferences", "warn")}, "involvedObject": {},
        "message": format!("Admission webhook \"validation.gatekeeper.sh\" raised a warning for this request, Resource Namespace: shop, Constraint: owner-references, Message: {message}"),
    });
    for (log, outcome) in [
        (logged("OwnerReferences", "warn"), "got a warning"),
        (logged("OwnerReferences", "deny"), "was refused"),
        (
            format!("{:#}", json!({"apiVersion": "v1", "items": [event], "kind": "List"})),
            "got a warning",
        ),
    ] {
        let report = lint(&log);
        assert_eq!(grants(&report), FOUND);
        assert_eq!(
            each(&report, "/evidence/1/message"),
            [format!("write of secrets \"shop/key\" {outcome}")]
        );
        assert_eq!(report["unlisted"], Value::Null);
    }
    let foreign = lint(&logged("RequiredLabels", "warn"));
    assert_eq!((grants(&foreign).len(), &foreign["unlisted"]), (0, &json!(["log"])));
}
