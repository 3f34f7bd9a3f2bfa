//! What a warned write leaves in the API server's audit log.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};
use testkit::{
    cases::definition,
    control_plane::{ControlPlane, Plugin},
    eventually, items,
    objects::*,
    text, yaml,
};

use crate::engine::Engine;

/// The entries of our `grants` annotations for the last write of the ConfigMap `name`.
fn logged_grants(plane: &ControlPlane, name: &str) -> BTreeSet<String> {
    let event = eventually("the write to be logged", || {
        let log = fs::read_to_string(plane.file("audit.log")).unwrap();
        let mut events =
            log.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let is_it = |event: &Value| {
            event["objectRef"]["name"] == name && event["impersonatedUser"].is_object()
        };
        events.find(is_it).ok_or("not yet")
    });
    let ours = event["annotations"].as_object().unwrap().iter();
    let lists =
        ours.filter(|(key, _)| key.contains("owner-references") && key.ends_with("/grants"));
    let entries =
        lists.flat_map(|(_, json)| items(&serde_json::from_str(text(json)).unwrap()).to_vec());
    entries.map(|entry| entry.to_string()).collect()
}

#[test]
fn with_no_engine_it_has_every_grant_that_kubewarden_logs() {
    let policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
        rules: [{level: Metadata, resources: [{resources: [configmaps]}]}]}";
    let (policy, flags) = (yaml(policy).to_string(), ["--audit-log-path=audit.log"]);
    let plane = ControlPlane::start_with_file(Plugin::Off, "--audit-policy-file", &policy, &flags);
    let admin = &plane.api;
    let kinds = [("Widget", "widgets"), ("Proxy", "proxies")];
    admin.ensure(&kinds.map(|(kind, plural)| {
        definition(&json!({"group": "example.com", "kind": kind, "plural": plural}))
    }));
    let rules = [rule("", "configmaps", &["patch"]), rule("*", "proxies/finalizers", &["update"])];
    let user = tenant(admin, "shop", &rules).dry_run();
    let [widget, proxy] = kinds.map(|(kind, _)| blocking("example.com/v1", kind, kind));
    let [pod, other_pod, node] =
        [("Pod", "a"), ("Pod", "b"), ("Node", "n")].map(|(kind, name)| blocking("v1", kind, name));
    // Each write, and whether the match conditions prove which grants it lacks.
    let writes = [
        (set_references(std::slice::from_ref(&widget)), true),
        (set_references(std::slice::from_ref(&proxy)), true),
        (set_references(&[pod.clone(), other_pod.clone()]), true),
        (set_finalizers(&[]), true),
        (set_references(&[widget, pod, other_pod, node]), false),
    ];
    let [by_kubewarden, by_cel] = [Engine::Kubewarden, Engine::Kubernetes].map(|engine| {
        let names = (0..writes.len()).map(|index| format!("{engine:?}-{index}").to_lowercase());
        let _installed = engine.install(&plane, &json!({"variant": "warn"}));
        let logged = names.zip(&writes).map(|(name, (patch, _))| {
            let mut stored = config_map("shop", &name);
            stored["metadata"]["finalizers"] = json!(["orphan"]);
            user.patch(&admin.create(&stored).ok(), "", patch).ok();
            logged_grants(&plane, &name)
        });
        Vec::from_iter(logged)
    });
    assert_eq!(Vec::from_iter(by_kubewarden.iter().map(BTreeSet::len)), [2, 1, 2, 1, 4]);
    for ((expected, logged), (_, is_proven)) in by_kubewarden.iter().zip(by_cel).zip(&writes) {
        let unmarked = logged.iter().map(|entry| entry.replace(r#""unconfirmed":true,"#, ""));
        assert_eq!(BTreeSet::from_iter(unmarked), *expected);
        assert_eq!(logged == *expected, *is_proven, "{logged:?}");
    }
}
