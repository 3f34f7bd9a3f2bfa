//! `ownerrefs lint`.

mod accepted;
mod audit_log;
mod charts;
mod exports;
mod folders;
mod languages;
mod rules;
mod source;

use std::fs::File;

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{self, Case, Verdict},
    items, text,
};

use crate::{Scratch, each, outcome};

const BUNDLE: &str = include_str!("../kubebuilder.yaml");
const FINALIZERS_RULE: &str = "  - apiGroups: [cache.example.com]\n    resources: [memcacheds/finalizers]\n    verbs: [update]\n";

/// Lints `bundle`, checks that `-o rbac` cures it, and returns the report.
#[track_caller]
fn lint(bundle: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("bundle.yaml", bundle);
    let linted = scratch.run("lint bundle.yaml -o json --likelihood possible");
    assert_eq!(linted.code, i32::from(!items(&linted.json()["findings"]).is_empty()));
    scratch.write("fix.yaml", scratch.run("lint bundle.yaml -o rbac --likelihood possible").stdout);
    let cured = scratch.run("lint bundle.yaml fix.yaml --likelihood possible");
    assert!(cured.stdout.starts_with("no findings; "), "{}{}", linted.stdout, cured.stdout);
    linted.json()
}

/// Each grant as `account namespace resource verb`, with `*` for cluster-wide and any names at the end.
fn grants(report: &Value) -> Vec<String> {
    let all = items(&report["findings"]).iter().flat_map(|finding| items(&finding["grants"]));
    let described = all.map(|grant| {
        let (account, rule) = (text(&grant["user"]).rsplit(':').next(), &grant["rule"]);
        let words = ["resources", "verbs", "resourceNames"].map(|field| rule[field][0].as_str());
        let words = [account, grant["namespace"].as_str().or(Some("*"))].into_iter().chain(words);
        words.flatten().collect::<Vec<_>>().join(" ")
    });
    described.collect()
}

/// A role with these `rules`, bound to a ServiceAccount of the namespace `ops`.
fn account(name: &str, namespace: Option<&str>, rules: &str) -> String {
    let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": "ops"});
    testkit::to_yaml(&testkit::rbac::grant(name, &subject, namespace, items(&testkit::yaml(rules))))
}

fn with_rule(rule: &str) -> String {
    assert!(BUNDLE.contains(FINALIZERS_RULE));
    BUNDLE.replace(FINALIZERS_RULE, rule)
}

#[test]
fn a_correct_bundle_is_silent() {
    let report = lint(BUNDLE);
    assert_eq!(
        (&report["findings"], &report["summary"]["accountsJudged"]),
        (&json!([]), &json!(1))
    );
    // A dead rule beside the right one is harmless.
    assert_eq!(
        each(
            &lint(&with_rule(
                &(FINALIZERS_RULE.replace("finalizers", "finalizer") + FINALIZERS_RULE)
            )),
            "/rule"
        ),
        [""; 0]
    );
    // A controller that creates nothing has no dependents.
    assert_eq!(
        each(
            &lint(&with_rule("").replace(
                "verbs: [create, delete, get, list, patch, update, watch] # dependents",
                "verbs: [get]"
            )),
            "/rule"
        ),
        [""; 0]
    );
}

#[test]
fn each_broken_rule_is_reported_once_at_its_line() {
    let line = 1 + BUNDLE[..BUNDLE.find(FINALIZERS_RULE).unwrap()].lines().count();
    for (from, to, id) in [
        ("finalizers", "finalizer", "misspeltFinalizers"),
        ("finalizers", "*", "subresourceWildcard"),
        ("update", "patch", "patchWithoutUpdate"),
        ("cache.example.com", "apps", "wrongApiGroup"),
        ("cache.example.com", "old.example.com", "wrongApiGroup"),
    ] {
        let report = lint(&with_rule(&FINALIZERS_RULE.replace(from, to)));
        assert_eq!(
            (each(&report, "/rule"), each(&report, "/line")),
            (vec![id.into()], vec![line.to_string()])
        );
        assert_mentions(
            &each(&report, "/message")[0],
            &[
                "{apiGroups: [cache.example.com], resources: [memcacheds/finalizers], verbs: [update]}",
            ],
        );
    }
    let in_a_role = with_rule("")
        .replace("scope: Namespaced", "scope: Cluster")
        .replace("  # leader election\n", FINALIZERS_RULE);
    assert_eq!(each(&lint(&in_a_role), "/rule"), ["roleForClusterScopedOwner"]);
}

#[test]
fn a_missing_rule_is_a_likelihood() {
    let report = lint(&with_rule(""));
    assert_eq!(
        [each(&report, "/rule"), each(&report, "/likelihood")],
        [["missingFinalizersRule"], ["likely"]]
    );
    assert_mentions(
        &each(&report, "/message")[0],
        &["system:serviceaccount:cache:manager reconciles memcacheds and creates deployments"],
    );
    // `helm template` leaves the definitions out.
    assert_eq!(
        each(&lint(with_rule("").split_once("---\n").unwrap().1), "/likelihood"),
        ["likely"]
    );
    assert_eq!(
        each(&lint(&with_rule("").replace("memcacheds/status", "memcacheds")), "/likelihood"),
        ["possible"]
    );
}

#[test]
fn a_controller_that_only_watches_is_a_possibility_that_can_be_left_out() {
    let watching = with_rule("")
        .replace("memcacheds/status", "none")
        .replace("verbs: [create, delete, get, list, patch, update, watch]\n", "verbs: [watch]\n");
    assert_eq!(each(&lint(&watching), "/likelihood"), ["possible"]);
    let scratch = Scratch::new();
    scratch.write("bundle.yaml", watching);
    let hidden = scratch.run("lint bundle.yaml");
    assert_eq!(
        (hidden.code, &*hidden.stdout),
        (
            0,
            "1 less likely finding hidden: --likelihood possible shows all\nno findings; 1 account judged\n"
        )
    );
}

#[test]
fn an_olm_bundle_is_read() {
    let role = testkit::documents(&with_rule(""))
        .into_iter()
        .find(|object| object["metadata"]["name"] == "manager-role")
        .unwrap();
    let permissions = json!([{"serviceAccountName": "manager", "rules": role["rules"]}]);
    let version = json!({
        "apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion", "metadata": {"name": "cache.v1"},
        "spec": {"install": {"spec": {"clusterPermissions": permissions}}},
    });
    assert_eq!(
        each(&lint(&version.to_string()), "/grants/0/user"),
        ["system:serviceaccount:default:manager"]
    );
}

/// The case's definitions and grants, with the rights over each custom owner that its controller would have.
fn as_bundle(case: &Case) -> Vec<Value> {
    let (mut case, object) = (case.clone(), case.object());
    let owners = items(&object["metadata"]["ownerReferences"]);
    for crd in case
        .crds
        .clone()
        .iter()
        .filter(|crd| owners.iter().any(|owner| owner["kind"] == crd["kind"]))
    {
        let resources =
            [text(&crd["plural"]).to_owned(), format!("{}/status", text(&crd["plural"]))];
        let verbs = ["get", "list", "watch", "update"];
        case.grants.push(json!({"apiGroups": [crd["group"]], "resources": resources, "verbs": verbs, "clusterWide": crd["scope"] == "Cluster"}));
    }
    case.grants.push(json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}));
    [case.definitions(), case.rbac()].concat()
}

#[test]
fn the_cases_missing_rules_are_found() {
    let mut by_rules_alone = 0;
    for case in cases::all().iter().filter(|case| {
        case.expect == Some(Verdict::DenyFinalizers) && case.service_account().is_some()
    }) {
        let missing =
            case.mentions.iter().find(|mention| mention.ends_with("/finalizers")).unwrap();
        let finds = |objects: &[Value]| {
            each(&lint(&testkit::to_yaml(objects)), "/grants/0/rule/resources/0").contains(missing)
        };
        assert!(
            finds(&[case.definitions(), case.rbac(), vec![case.object()]].concat()),
            "{} with its object",
            case.name
        );
        // Rules do not show that a built-in object is made an owner.
        if case.crds.iter().any(|crd| missing.starts_with(text(&crd["plural"]))) {
            assert!(finds(&as_bundle(case)), "{}", case.name);
            by_rules_alone += 1;
        }
    }
    assert!(by_rules_alone >= 7);
}

#[test]
fn sarif_has_file_and_line_and_standard_input_works() {
    let scratch = Scratch::new();
    scratch.write("config/rbac#1.yaml", with_rule(&FINALIZERS_RULE.replace("update", "patch")));
    scratch.write("config/Chart.yaml", "apiVersion: v2\nname: cache");
    let log = scratch.run("lint ./config -v -o sarif").json();
    let (run, line) =
        (&log["runs"][0], 1 + BUNDLE[..BUNDLE.find(FINALIZERS_RULE).unwrap()].lines().count());
    assert_eq!(
        (&log["version"], &run["tool"]["driver"]["rules"][0]["id"]),
        (&json!("2.1.0"), &json!("patchWithoutUpdate"))
    );
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "config/rbac%231.yaml"}, "region": {"startLine": line}})
    );
    let fingerprints = &run["results"][0]["partialFingerprints"];
    assert_eq!(text(&fingerprints["primaryLocationLineHash"]), text(&fingerprints["ownerrefs/v1"]));
    assert_mentions(&run["invocations"].to_string(), &["Chart.yaml:1: skipped"]);

    let piped = outcome(
        scratch
            .command("lint -")
            .stdin(File::open(scratch.0.path().join("config/rbac#1.yaml")).unwrap()),
    );
    let excerpt = format!("{} | resources: [memcacheds/finalizers]\n", line + 1);
    assert_mentions(
        &piped.stdout,
        &[format!("<stdin>:{line}: error[patchWithoutUpdate]"), excerpt],
    );
}

#[test]
fn a_known_library_makes_its_reference_without_being_vendored() {
    let folder = testkit::path("crates/ownerrefs/tests/cli/lint/known-library");
    let report = outcome(Scratch::new().command("lint . -o json").current_dir(folder)).json();
    assert_eq!(grants(&report), ["op * namespaces/finalizers update"]);
}

#[test]
fn a_clean_result_says_what_was_not_read_and_broken_rbac_fails_the_run() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", BUNDLE);
    scratch.write("values.yaml", "a:\n\tb: c\n");
    let clean = scratch.run("lint .");
    assert_eq!(clean.code, 0);
    assert_mentions(
        &clean.stderr,
        &["dependencies that are not vendored were not read", "--audit-log"],
    );
    for broken in [
        BUNDLE.replacen("\n  ", "\n\t", 1),
        format!("<<<<<<< HEAD\n{BUNDLE}=======\n>>>>>>> fix\n"),
    ] {
        scratch.write("more.yaml", broken);
        let sarif = scratch.run("lint . -o sarif");
        assert_eq!(
            (sarif.code, &sarif.json()["runs"][0]["invocations"][0]["executionSuccessful"]),
            (2, &json!(false))
        );
        assert_mentions(&sarif.stderr, &["more.yaml"]);
    }
}
