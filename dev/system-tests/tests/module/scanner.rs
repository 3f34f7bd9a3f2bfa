//! The requests of Kubewarden's audit scanner: a CREATE with no user, and with the kind in place of the resource.

use serde_json::{Value, json};
use system_tests::hosts::run;
use testkit::{
    assert_mentions,
    objects::{blocking, config_map, object, owned, stateful_set},
    text, yaml,
};

/// The response, and how many calls reached the cluster.
fn scan(object: &Value, changes: &str) -> (Value, usize) {
    let (group, version) = text(&object["apiVersion"]).split_once('/').unwrap_or(("", "v1"));
    let mut fixture = json!({"name": "scan", "request": {
        "uid": "1", "operation": "CREATE", "userInfo": {}, "object": object, "oldObject": null,
        "name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"],
        "kind": {"group": group, "version": version, "kind": object["kind"]},
        "resource": {"group": group, "version": version, "resource": object["kind"]},
    }});
    json_patch::merge(&mut fixture, &yaml(changes));
    run(&serde_json::from_value(fixture).unwrap())
}

fn healthy() -> Value {
    owned(config_map("shop", "c"), &[blocking("apps/v1", "Deployment", "web")])
}

#[test]
fn a_healthy_object_passes_with_no_access_review_and_is_never_repaired() {
    for settings in ["{}", "settings: {blockOwnerDeletion: mutate}"] {
        let (response, calls) = scan(&healthy(), settings);
        assert_eq!(json!([response["allowed"], response["patch"], calls]), json!([true, null, 0]));
        assert_mentions(&response["warnings"].to_string(), &["no permission was checked"]);
    }
}

#[test]
fn a_finding_fails_the_object_although_its_rule_only_warns() {
    let owner = [blocking("v1", "Service", "db")];
    for (object, rule, finding) in [
        (owned(object("v1", "Namespace", "", "n"), &owner), "invalidOwners", "never be collected"),
        (stateful_set("shop", "db", &owner), "claimTemplates", "no pod will start"),
    ] {
        let (response, _) = scan(&object, "{}");
        assert_eq!(json!([response["allowed"], response["status"]["code"]]), json!([false, 403]));
        assert_mentions(text(&response["status"]["message"]), &[finding]);
        assert_eq!(scan(&object, &format!("settings: {{{rule}: ignore}}")).0["allowed"], true);
    }
}

#[test]
fn an_object_that_could_not_be_checked_is_an_error_and_no_pass() {
    let object = owned(config_map("shop", "c"), &[blocking("example.com/v1", "Widget", "w")]);
    for host in ["host: {noLookups: true}", "host: {failingCalls: [1]}"] {
        let (response, _) = scan(&object, host);
        assert_eq!(json!([response["allowed"], response["status"]["code"]]), json!([false, 500]));
    }
}

#[test]
fn no_requester_of_the_api_server_is_taken_for_the_scanner() {
    for user in ["{username: 'system:anonymous'}", "{groups: ['system:authenticated']}"] {
        let (response, _) = scan(&healthy(), &format!("request: {{userInfo: {user}}}"));
        assert_mentions(text(&response["status"]["message"]), &["may not block the deletion"]);
    }
}
