//! Operators in other languages, and Go that the account does not run.

use serde_json::{Value, json};
use testkit::{assert_mentions, objects::workload, to_yaml};

use super::{BUNDLE, FINALIZERS_RULE, account, grants, source::go, with_rule};
use crate::{Scratch, each};

const MISSING: [&str; 1] = ["manager * memcacheds/finalizers update"];
const KOPF: &str = "import kopf\n\n@kopf.on.create('cache.example.com', 'v1', 'memcacheds')\ndef create(**_):\n    kopf.adopt(pod)\n";
const RUST: &str =
    "use kube::Resource;\nfn child(cache: &Memcached) { cache.controller_owner_ref(&()); }";
const GO_CLIENT: &str =
    "package client\ntype Memcached struct{}\nfunc (c Client) Create(it *Memcached) {}";

/// Lints `bundle` and a Deployment of the image `cache-operator`, beside these files.
fn lint(bundle: &str, files: &[(&str, &str)]) -> Value {
    let (scratch, mut deployment) = (Scratch::new(), workload("Deployment", "cache", "manager"));
    deployment["spec"]["template"]["spec"] = json!({"serviceAccountName": "manager", "containers": [{"image": "example.com/cache-operator:1"}]});
    scratch.write("op.yaml", bundle);
    scratch.write("deployment.yaml", to_yaml(&[deployment]));
    scratch.write("go.mod", "module example.com/cache-operator\n");
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    scratch.run("lint . -o json --likelihood possible").json()
}

#[track_caller]
fn assert_likely_at(report: &Value, file: &str) {
    assert_eq!(grants(report), MISSING);
    assert_eq!([each(report, "/likelihood"), each(report, "/file")], [["likely"], [file]]);
}

#[test]
fn kopf_blocks_whatever_go_client_lies_beside_it() {
    let report = lint(&with_rule(""), &[("handlers.py", KOPF), ("client/client.go", GO_CLIENT)]);
    assert_likely_at(&report, "handlers.py");
    assert_eq!(report["summary"]["languages"], json!({"Go": 1, "Python": 1}));
    assert_eq!(grants(&lint(BUNDLE, &[("handlers.py", KOPF)])), [""; 0]);
}

#[test]
fn the_helm_runtime_blocks_whatever_go_tool_lies_beside_it() {
    let watches = "- {group: cache.example.com, version: v1, kind: Memcached, chart: charts/cache}";
    let files = [("watches.yaml", watches), ("cmd/tool/main.go", &go("create(cache)"))];
    assert_likely_at(&lint(&with_rule(""), &files), "watches.yaml");
}

#[test]
fn go_that_the_account_does_not_run_removes_no_guess() {
    assert_likely_at(&lint(&with_rule(""), &[("client/client.go", GO_CLIENT)]), "op.yaml");

    let other = go("create(cache)");
    let own = "package main\nfunc main() {}";
    for runs in [("cmd/cache-operator/main.go", own), ("src/main.rs", RUST)] {
        let report = lint(&with_rule(""), &[("cmd/other/main.go", &other), runs]);
        assert_eq!(each(&report, "/likelihood"), ["possible"], "{runs:?}");
    }
}

#[test]
fn a_main_package_behind_a_build_tag_is_not_the_program() {
    let controller = go("ctrl.SetControllerReference(cache, &appsv1.Deployment{}, s)");
    let files = [
        ("vendor.go", "//go:build vendor\n\npackage main\nfunc main() {}"),
        ("cmd/operator.v1/main.go", &controller),
    ];
    assert_likely_at(&lint(&with_rule(""), &files), "cmd/operator.v1/main.go");
}

#[test]
fn source_with_no_blocking_form_leaves_a_guess_and_a_dead_rule_only_possible() {
    for bundle in [with_rule(""), with_rule(&FINALIZERS_RULE.replace("update", "patch"))] {
        assert_ne!(each(&lint(&bundle, &[]), "/likelihood"), ["possible"]);
        assert_eq!(each(&lint(&bundle, &[("src/child.rs", RUST)]), "/likelihood"), ["possible"]);
    }
}

#[test]
fn a_form_whose_owner_is_unknown_leaves_the_guess_as_it_is() {
    let source = format!(
        "{RUST}\nfn own<K>(it: &K) {{ R {{ kind: it.kind(), block_owner_deletion: Some(true) }} }}"
    );
    let report = lint(&with_rule(""), &[("src/child.rs", &source)]);
    assert_likely_at(&report, "op.yaml");
    assert_mentions(&report["notes"].to_string(), &["could not be worked out: src/child.rs:3"]);
}

#[test]
fn a_built_in_owner_in_java_is_blamed_on_the_operator_and_not_on_its_workloads() {
    let java = r#"import io.fabric8.kubernetes.api.model.*;
        class Owners { void own(Memcached cache, Deployment web) {
            new OwnerReferenceBuilder().withKind(web.getKind()).withBlockOwnerDeletion(true); } }"#;
    let job = account(
        "job",
        None,
        "[{apiGroups: [apps], resources: [deployments, replicasets], verbs: ['*']}]",
    );
    let report = lint(BUNDLE, &[("src/main/java/Owners.java", java), ("job.yaml", &job)]);
    assert_eq!(grants(&report), ["manager * deployments/finalizers update"]);
    assert_eq!(each(&report, "/likelihood"), ["likely"]);
}
