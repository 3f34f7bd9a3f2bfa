//! `--source`: Go raises a guess, removes it, or finds what no rule hints at.

use serde_json::{Value, json};
use testkit::{assert_mentions, objects::workload, to_yaml};

use super::{account, grants, with_rule};
use crate::{Scratch, each};

const NONE: [&str; 0] = [];

pub fn go(body: &str) -> String {
    format!(
        r#"package main
import (
	cachev1 "example.com/cache/api/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"; "example.com/tools/apply"
)
func Reconcile(cache *cachev1.Memcached, any ctrl.Object) {{
	{body}
}}
func main() {{}}
"#
    )
}

fn lint_with(bundle: &str, body: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("op.yaml", bundle);
    scratch.write("src/main.go", go(body));
    scratch.run("lint op.yaml --source src -v -o json --likelihood possible").json()
}

#[test]
fn a_reference_raises_the_guess_and_is_pointed_to() {
    let scratch = Scratch::new();
    scratch.write("config/op.yaml", with_rule("").replace("memcacheds/status", "memcacheds"));
    scratch.write("main.go", go("ctrl.SetControllerReference(cache, &appsv1.Deployment{}, s)"));
    assert_eq!(
        each(&scratch.run("lint config -o json --likelihood possible").json(), "/likelihood"),
        ["possible"]
    );
    let linted = scratch.run("lint . --likelihood likely");
    assert_eq!(linted.code, 1);
    assert_mentions(
        &linted.stdout,
        &[
            "main.go:9: warning[missingFinalizersRule] (likely)",
            " 9 | ctrl.SetControllerReference(cache, &appsv1.Deployment{}, s)\n",
            "= source: a reference to Memcached is set on Deployment",
            "= rules: ClusterRole \"manager-role\" lacks the rule (config/op.yaml:",
        ],
    );
    scratch.write("fix.yaml", scratch.run("lint . -o rbac --likelihood possible").stdout);
    assert_eq!(scratch.run("lint config fix.yaml --source .").code, 0);
}

#[test]
fn absence_removes_the_guess_and_doubt_keeps_it() {
    let absent = lint_with(&with_rule(""), "create(cache)");
    assert_eq!(grants(&absent), NONE);
    assert_mentions(
        &absent["notes"].to_string(),
        &["does not bear it out", "manager (memcacheds)"],
    );

    let unknown =
        lint_with(&with_rule(""), "ctrl.SetControllerReference(any, &appsv1.Deployment{}, s)");
    assert_eq!(each(&unknown, "/likelihood"), ["likely"]);
    assert_mentions(&unknown["notes"].to_string(), &["could not be worked out: src/main.go:9"]);

    let unreadable = lint_with(&with_rule(""), "ctrl.SetControllerReference(cache, {{");
    assert_eq!(each(&unreadable, "/likelihood"), ["likely"]);

    let of_another_project = with_rule("").replace("emcached", "ango");
    assert_eq!(each(&lint_with(&of_another_project, "create(cache)"), "/likelihood"), ["possible"]);

    let scratch = Scratch::new();
    scratch.write("op.yaml", with_rule(""));
    let no_go = scratch.run("lint op.yaml --source .");
    assert_eq!(no_go.code, 1);
    assert_mentions(&no_go.stderr, &["holds no source that lint can read"]);
    let missing = scratch.run("lint op.yaml --source nowhere");
    assert_eq!(missing.code, 2);
    assert_mentions(&missing.stderr, &["cannot read the folder nowhere"]);
}

#[test]
fn a_built_in_owner_and_a_missing_delete_are_found_for_the_names_that_the_account_has() {
    let rules = "[{apiGroups: [''], resources: [namespaces], resourceNames: [ops], verbs: [get]},
        {apiGroups: [''], resources: [nodes], resourceNames: [a], verbs: [get, update]}]";
    let report = lint_with(
        &account("op", None, rules),
        "ctrl.SetControllerReference(&corev1.Namespace{}, &corev1.Node{}, s)",
    );
    assert_eq!(grants(&report), ["op * nodes delete a", "op * namespaces/finalizers update ops"]);
}

#[test]
fn code_whose_owner_the_account_cannot_read_is_switched_off() {
    let bundle = account("op", None, "[{apiGroups: [''], resources: [services], verbs: [create]}]");
    let blocks = "pod := &corev1.Pod{}\n ctrl.SetControllerReference(pod, &corev1.Service{}, s)";
    let fetched = lint_with(&bundle, &format!("{blocks}\n client.Get(ctx, key, pod)"));
    assert_eq!(grants(&fetched), NONE);
    assert_mentions(&fetched["notes"].to_string(), &["no account in the input has the rules"]);
    // A webhook or a plugin is handed its owner.
    assert_eq!(grants(&lint_with(&bundle, blocks)), ["op * pods/finalizers update"]);
}

#[test]
fn a_reference_belongs_to_the_account_that_runs_its_program() {
    let scratch = Scratch::new();
    let rules = "[{apiGroups: [''], resources: [pods, services], verbs: [get, create]}]";
    for name in ["agent", "controller"] {
        let mut deployment = workload("Deployment", "ops", name);
        deployment["spec"]["template"]["spec"] = json!({"serviceAccountName": name, "containers": [{"image": format!("example.com/cache-{name}:1")}]});
        scratch.write(
            &format!("deploy/{name}.yaml"),
            account(name, None, rules) + &to_yaml(&[deployment]),
        );
    }
    scratch.write(
        "cmd/agent/main.go",
        go("ctrl.SetControllerReference(&corev1.Pod{}, &corev1.Service{}, s)"),
    );
    scratch.write("cmd/controller/main.go", go(""));
    assert_eq!(
        grants(&scratch.run("lint . -o json --likelihood possible").json()),
        ["agent * pods/finalizers update"]
    );

    // With no workloads, nothing tells the two apart.
    scratch.write("rbac.yaml", account("agent", None, rules) + &account("controller", None, rules));
    assert_eq!(
        each(
            &scratch.run("lint rbac.yaml --source . -o json --likelihood possible").json(),
            "/likelihood"
        ),
        ["possible"; 2]
    );
}

#[test]
fn an_account_does_not_stand_in_for_an_operator_that_is_installed_apart() {
    let scratch = Scratch::new();
    scratch.write("main.go", go("ctrl.SetControllerReference(cache, &appsv1.Deployment{}, s)"));
    scratch.write("config/kustomization.yaml", "resources: [op.yaml]");
    scratch.write("config/op.yaml", super::BUNDLE);
    let rules = "[{apiGroups: [cache.example.com, apps], resources: [memcacheds, deployments], verbs: [get, create]}]";
    scratch.write("examples/deployer.yaml", account("deployer", None, rules));
    let linted = super::folders::with_tools(&scratch, "lint .");
    assert_eq!(linted.stdout, "no findings; 2 accounts judged; source read: Go\n");
}

#[test]
fn however_the_flag_is_set_it_is_found_or_is_possible() {
    let set = |function: &str, option: &str| {
        format!("ctrl.{function}(cache, &appsv1.Deployment{{}}, s, {option})")
    };
    let (owner, controller) = ("SetOwnerReference", "SetControllerReference");
    let builder =
        r#"o := ctrl.OwnerReference(); o.WithKind("Memcached"); o.WithBlockOwnerDeletion(true)"#;
    for (body, expected) in [
        (format!("o := ctrl.WithBlockOwnerDeletion(true); {}", set(owner, "o")), &["likely"][..]),
        (format!("o := ctrl.WithBlockOwnerDeletion(false); {}", set(controller, "o")), &[]),
        (
            format!(
                "var b bool; flag.BoolVar(&b, n, true, h); {}",
                set(controller, "ctrl.WithBlockOwnerDeletion(b)")
            ),
            &["possible"],
        ),
        (
            r#"create(map[string]any{"kind": "Memcached", "blockOwnerDeletion": true})"#.into(),
            &["likely"],
        ),
        (builder.into(), &["likely"]),
        // A dependency that is handed the object may make it an owner.
        ("apply.For(cache, &appsv1.Deployment{})".into(), &["possible"]),
    ] {
        assert_eq!(each(&lint_with(&with_rule(""), &body), "/likelihood"), expected, "{body}");
    }
}
