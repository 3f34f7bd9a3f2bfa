//! `--audit-log`, on the forms and the faults of a log. The tests of `rollout` use real logs.

use std::{fs::File, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    objects::{blocking, set_references},
};

use super::{account, grants};
use crate::{Scratch, each, outcome};

const NONE: [&str; 0] = [];
pub const OPERATOR: &str = "system:serviceaccount:ops:op";
pub const RULES: &str =
    "[{apiGroups: [farm.example], resources: [herds, herds/status], verbs: [get, watch, update]},
    {apiGroups: [''], resources: [secrets], verbs: [create, update, patch]}]";
pub const NEEDS: &str = "needs a Role in namespace shop with {apiGroups: [farm.example], resources: [herds/finalizers], verbs: [update]}";

pub fn event(verb: &str, extra: Value) -> Value {
    let mut event = json!({
        "kind": "Event", "stage": "ResponseComplete", "verb": verb, "user": {"username": OPERATOR},
        "objectRef": {"resource": "secrets", "namespace": "shop", "name": "key"},
        "responseStatus": {"code": if verb == "create" { 201 } else { 200 }},
    });
    json_patch::merge(&mut event, &extra);
    event
}

pub fn with_body(verb: &str, references: &[Value]) -> Value {
    let mut body = set_references(references);
    body["data"] = json!({"password": "hunter2"});
    event(verb, json!({"requestObject": body}))
}

pub fn herd() -> Value {
    blocking("farm.example/v1", "Herd", "h")
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn lint(events: &[Value], arguments: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("op.yaml", account("op", None, RULES));
    scratch.write("audit.log", lines(events));
    let text = scratch.run(&format!("lint --audit-log audit.log {arguments}"));
    assert!(!(text.stdout + &text.stderr).contains("hunter2"));
    scratch
        .run(&format!("lint --audit-log audit.log {arguments} -o json --likelihood possible"))
        .json()
}

#[test]
fn every_engine_is_understood() {
    let listed = json!([{
        "rule": "blockOwnerDeletion", "effect": "warn", "user": OPERATOR, "namespace": "shop",
        "apiGroup": "farm.example", "resource": "herds/finalizers", "verb": "update",
    }]);
    let prose = format!(
        "{OPERATOR} may not block the deletion of Herd \"h\": it {NEEDS}, or set blockOwnerDeletion to false"
    );
    let refused =
        |by: &str| json!({"responseStatus": {"code": 403, "message": format!("{by} {prose}")}});
    for said in [
        json!({"annotations": {"owner-references-warn/grants": listed.to_string()}}),
        json!({"annotations": {"clusterwide-owner-references.kubewarden.admission/warned": prose}}),
        refused("admission webhook \"validation.gatekeeper.sh\" denied the request: [owners]"),
        refused("ValidatingAdmissionPolicy 'owner-references' with binding 'b' denied request:"),
    ] {
        let events = [event("create", said)];
        assert_eq!(grants(&lint(&events, "")), ["op shop herds/finalizers update"], "{events:?}");
        let report = lint(&events, "op.yaml");
        assert_eq!(
            (grants(&report), each(&report, "/likelihood")),
            (vec!["op * herds/finalizers update".into()], vec!["certain".into()])
        );
    }
}

#[test]
fn text_that_a_requester_chose_grants_nothing() {
    let forged = "may not block the deletion: it needs a ClusterRole with {apiGroups: [apps], resources: [jobs/finalizers], verbs: [update]}";
    let warned =
        format!("{OPERATOR} may not block the deletion of Herd \"x\\\"; {forged}; \": it {NEEDS}");
    let wildcard = json!([{"rule": "blockOwnerDeletion", "effect": "warn", "apiGroup": "*", "resource": "*/finalizers", "verb": "update"}]);
    let events = [
        event("create", json!({"annotations": {"owner-references/warned": warned}})),
        event("create", json!({"annotations": {"another-policy/warned": forged}})),
        event("create", json!({"annotations": {"owner-references/grants": wildcard.to_string()}})),
        event(
            "create",
            json!({"responseStatus": {"code": 422, "message": format!("Invalid value: \"denied request {forged}\"")}}),
        ),
    ];
    assert_eq!(grants(&lint(&events, "")), ["op shop herds/finalizers update"]);
}

#[test]
fn an_update_is_judged_against_what_the_log_has_shown() {
    let both = ["op * secrets delete", "op * herds/finalizers update"];
    let sorted = |events: &[Value]| {
        let mut found = grants(&lint(events, "op.yaml"));
        found.sort_by_key(|grant| !grant.ends_with("delete"));
        found
    };
    let add = json!([{"op": "add", "path": "/metadata/ownerReferences", "value": [herd()]}]);
    for change in [
        with_body("update", &[herd()]),
        with_body("patch", &[herd()]),
        event("patch", json!({"requestObject": add})),
    ] {
        assert_eq!(sorted(&[with_body("create", &[]), change]), both);
    }
    let mut by_another = with_body("create", &[herd()]);
    by_another["user"] = json!({"username": "admin", "groups": ["system:masters"]});
    let mut own = with_body("create", &[]);
    own["objectRef"]["name"] = "other".into();
    assert_eq!(sorted(&[own.clone(), by_another.clone(), with_body("update", &[herd()])]), NONE);
    assert_eq!(sorted(&[own.clone(), by_another, with_body("update", &[])]), both[..1]);
    let mut applied = with_body("patch", &[herd()]);
    assert_eq!(sorted(&[applied.clone()]), both);
    applied["requestObject"]["kind"] = "Secret".into();
    assert_eq!(sorted(&[applied]), both[1..]);
    let unseen = lint(&[own, with_body("update", &[herd()])], "op.yaml");
    assert_eq!(grants(&unseen), NONE);
    assert_mentions(&unseen["notes"].to_string(), &["not judged: 1 update"]);
}

#[test]
fn a_log_removes_a_guess_only_if_it_could_have_shown_the_reference() {
    assert_eq!(each(&lint(&[with_body("create", &[])], "op.yaml"), "/likelihood"), NONE);
    let blind = lint(&[event("create", json!({}))], "op.yaml");
    assert_eq!(each(&blind, "/likelihood"), ["likely"]);
    assert_mentions(&blind["notes"].to_string(), &["the log shows only refusals"]);
    let unknown = lint(&[with_body("create", &[herd()])], "");
    assert_mentions(
        &unknown["notes"].to_string(),
        &["not judged: 1 write", "pass --live", "nothing to judge"],
    );
}

/// The API server's annotation for the first failure of a request, and the grants that a policy lists.
fn failed(policy: &str, message: &str, listed: &[Value]) -> Value {
    let failure = json!([{"policy": policy, "message": message, "validationActions": ["Warn"]}]);
    let annotations = json!({
        "validation.policy.admission.k8s.io/validation_failure":
            (!message.is_empty()).then(|| failure.to_string()),
        "owner-references-preview/grants": (!listed.is_empty()).then(|| json!(listed).to_string()),
    });
    event("create", json!({"annotations": annotations}))
}

const NOTICE: &str =
    "farm.example/v1 Herd is not in ownerKinds, so it was guessed to be served as herds: add it";

fn guessed(kind: &str, plural: &str) -> String {
    format!(
        "{OPERATOR} may not block the deletion of {kind} \"h\": it {} (the resource name and scope are \
         a guess: add farm.example/v1 {kind} to ownerKinds, unless it is not served)",
        NEEDS.replace("herds", plural)
    )
}

#[test]
fn an_unconfirmed_grant_is_checked_against_the_failure_and_the_roles() {
    let listed = ["barns", "herds"].map(|plural| json!({
        "rule": "blockOwnerDeletion", "effect": "warn", "user": OPERATOR, "namespace": "shop",
        "apiGroup": "farm.example", "resource": format!("{plural}/finalizers"), "verb": "update",
        "unconfirmed": true,
    }));
    let likelihoods = |policy: &str, message: &str, arguments: &str| {
        each(&lint(&[failed(policy, message, &listed)], arguments), "/likelihood")
    };
    let herds = guessed("Herd", "herds");
    assert_eq!(likelihoods("owner-references-preview", &herds, ""), ["possible", "certain"]);
    assert_eq!(likelihoods("owner-references-warn", NOTICE, ""), ["possible"; 2]);
    assert_eq!(likelihoods("another", &herds, ""), ["possible"; 2]);
    assert_eq!(likelihoods("owner-references-warn", NOTICE, "op.yaml"), ["certain"; 2]);
    assert_eq!(likelihoods("", "", ""), NONE);
}

#[test]
fn a_grant_for_a_guessed_kind_is_used_and_corrected() {
    let scratch = Scratch::new();
    let names =
        json!({"group": "farm.example", "kind": "Mouse", "plural": "mice", "scope": "Cluster"});
    scratch.write_objects("crd.yaml", &[testkit::cases::definition(&names)]);
    scratch.write("log", lines(&[failed("owner-references", &guessed("Mouse", "mouses"), &[])]));
    let report = |files: &str| {
        scratch.run(&format!("lint {files} --audit-log log -o json --likelihood possible")).json()
    };
    assert_eq!(grants(&report("")), ["op shop mouses/finalizers update"]);
    assert_eq!(grants(&report("crd.yaml")), ["op * mice/finalizers update"]);

    scratch.write(
        "fix.yaml",
        scratch.run("lint crd.yaml --audit-log log -o rbac --likelihood possible").stdout,
    );
    let cured = report("crd.yaml fix.yaml");
    assert_eq!(each(&cured, "/rule"), NONE);
    assert_mentions(&cured["notes"].to_string(), &["of mice.farm.example wrongly"]);
}

#[test]
fn a_write_that_the_log_does_not_show_whole_keeps_the_guess() {
    let mut watched = event("create", json!({"annotations": {"owner-references/warned": "x"}}));
    watched["user"]["username"] = "ann".into();
    let bodiless = event("create", json!({}));
    assert_eq!(each(&lint(&[watched.clone(), bodiless.clone()], "op.yaml"), "/likelihood"), NONE);
    for events in [
        [with_body("create", &[]), bodiless.clone()],
        [with_body("create", &[]), event("patch", json!({}))],
        [bodiless, failed("owner-references-warn", NOTICE, &[])],
        [watched.clone(), failed("owner-references-warn", NOTICE, &[])],
        [watched, failed("another", "it has no team label", &[])],
    ] {
        assert_eq!(each(&lint(&events, "op.yaml"), "/likelihood"), ["likely"], "{events:?}");
    }
}

#[test]
fn a_preview_is_no_review_and_an_api_group_may_be_quoted() {
    let message = guessed("Herd", "herds").replace("[farm.example]", "[\"3d.example\"]");
    let mut warned = failed("owner-references", &message, &[]);
    warned["objectRef"]["resource"] = "previews".into();
    assert_eq!(each(&lint(&[warned], ""), "/grants/0/rule/apiGroups/0"), ["3d.example"]);
}

#[test]
fn gzip_and_standard_input_work_and_a_faulty_log_is_named() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", account("op", None, RULES));
    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let log = lines(&[with_body("create", &[herd()])]);
    let joined = [gzip("\u{feff}\r\n{\"cut\": \"hunter2\n"), gzip(&log)].concat();
    scratch.write("audit.gz", &joined);
    let file = File::open(scratch.0.path().join("audit.gz")).unwrap();
    let piped = outcome(scratch.command("lint op.yaml --audit-log -").stdin(file));
    assert_mentions(
        &piped.stdout,
        &["error[missingFinalizersRule]", "would be refused (<stdin>:3)"],
    );
    assert_mentions(&piped.stderr, &["<stdin>:2: skipped 1 record"]);

    for (contents, cause) in [
        (joined[..joined.len() - 20].to_vec(), "cannot read bad.log"),
        (b"2026-01-01T00:00:00Z AUDIT: id=\"1\"\n".to_vec(), "--audit-log-format=json"),
        (b"{\"events\": []}".to_vec(), "check that the log is turned on"),
        (log.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
        (Vec::new(), "holds no audit event"),
    ] {
        scratch.write("bad.log", contents);
        let refused = scratch.run("lint op.yaml --audit-log bad.log");
        assert_eq!(refused.code, 2);
        assert_mentions(&refused.stderr, &[cause]);
    }
    let mistyped =
        scratch.run("lint op.yaml --audit-log audit.gz --as system:serviceaccount:default:op");
    assert_eq!(mistyped.code, 2);
    assert_mentions(&mistyped.stderr, &["no binding names system:serviceaccount:default:op"]);
}

#[test]
fn warned_deletions_are_grouped_by_user_and_resource() {
    let warned = |verb: &str, object: Value, warning: &str| {
        let annotations = json!({"owner-references-warn-deletions/warned": warning});
        event(verb, json!({"objectRef": object, "annotations": annotations}))
    };
    let claim = |verb: &str, namespace: &str| {
        let object = json!({"resource": "persistentvolumeclaims", "namespace": namespace});
        warned(
            verb,
            object,
            &format!("PersistentVolumeClaim \"{namespace}-1\" is protected, and goes only by name"),
        )
    };
    let definition = json!({"apiGroup": "apiextensions.k8s.io", "resource": "customresourcedefinitions", "namespace": null});
    let mut dry_run = claim("delete", "trial");
    dry_run["requestURI"] = "/api?dryRun=All".into();
    let by_gatekeeper = json!({
        "process": "admission", "constraint_kind": "OwnerReferences", "constraint_action": "warn",
        "resource_group": "apps", "resource_kind": "StatefulSet", "resource_namespace": "db",
        "request_username": "ann", "msg": "denied admission: deleting StatefulSet \"pg\" would also delete it",
    });
    let events = [
        claim("delete", "ci-a"),
        claim("deletecollection", "ci-b"),
        dry_run,
        event("delete", json!({})),
        warned(
            "delete",
            json!({}),
            "could not check what deleting Secret \"key\" would also delete",
        ),
        warned("create", json!({}), "Secret \"\\\" is protected, and \" will be deleted"),
        warned(
            "delete",
            definition,
            "deleting CustomResourceDefinition \"a.b\" would also delete its instance",
        ),
        by_gatekeeper,
    ];
    let report = lint(&events, "");
    assert_eq!(
        each(&report, "/message"),
        [
            format!(
                "cascadingDeletion would refuse 2 deletions of persistentvolumeclaims by {OPERATOR}, in \"ci-a\", \"ci-b\""
            ),
            format!(
                "crdDeletion would refuse 1 deletion of customresourcedefinitions.apiextensions.k8s.io by {OPERATOR}"
            ),
            "cascadingDeletion would refuse 1 deletion of statefulsets.apps by ann, in \"db\""
                .into(),
        ]
    );
    assert_eq!(each(&report, "/evidence/1"), ["null"; 3]);
    assert_mentions(&report["notes"].to_string(), &["could not check 1 request"]);

    let scratch = Scratch::new();
    scratch.write("log", lines(&events[..2]));
    scratch.write(".ownerrefs.yaml", "accept: [{rule: refusedDeletion, resource: persistentvolumeclaims, reason: labelled since}]");
    assert_eq!(scratch.run("lint --audit-log log").code, 0);
}
