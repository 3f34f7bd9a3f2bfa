//! What rules and samples alone show, and what they do not.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    objects::{blocking, object, owned},
    to_yaml, yaml,
};

use super::{account, grants, lint, with_rule};
use crate::{Scratch, each};

const NONE: [&str; 0] = [];
const RECONCILES: &str =
    "{apiGroups: [farm.example], resources: [herds, herds/status], verbs: [get, watch, update]},
    {apiGroups: [''], resources: [services], verbs: [create]}";

#[test]
fn a_rule_that_works_or_only_reads_is_no_finding() {
    for rules in [
        "[{apiGroups: [farm.example], resources: ['*/finalizers'], verbs: [update]},
          {apiGroups: [gauges.example], resources: ['*'], verbs: [get]}]",
        "[{apiGroups: [''], resources: [nodes/*], verbs: [get]}]",
        "[{apiGroups: [''], resources: [nodes/*], verbs: [patch]}]",
        "[{apiGroups: [apps], resources: [deployments/finalizer], verbs: [get]}]",
    ] {
        assert_eq!(each(&lint(&account("op", None, rules)), "/rule"), NONE, "{rules}");
    }
    let for_exec = account("op", None, "[{apiGroups: [''], resources: [pods/*], verbs: ['*']}]");
    assert_eq!(each(&lint(&for_exec), "/likelihood"), ["possible"]);
}

#[test]
fn a_cure_keeps_the_names_of_the_rule() {
    let rule = "[{apiGroups: [apps], resources: [deployments/finalizer], resourceNames: [op], verbs: [update]}]";
    let scratch = Scratch::new();
    scratch.write("op.yaml", account("op", Some("ops"), rule));
    let cure =
        testkit::documents(&scratch.run("lint op.yaml -o rbac --likelihood possible").stdout);
    assert_eq!(cure[0]["rules"], yaml(&rule.replace("finalizer", "finalizers")));
}

#[test]
fn a_role_is_for_leader_election_by_its_rules_and_not_its_name() {
    let report = lint(&account("leaderboard", None, &format!("[{RECONCILES}]")));
    assert_eq!(grants(&report), ["leaderboard * herds/finalizers update"]);
    let only_locks = with_rule("").replace("leader-election", "lock").replace(
        "verbs: [create, delete, get, list, patch, update, watch] # dependents",
        "verbs: [get]",
    );
    assert_eq!(grants(&lint(&only_locks)), NONE);
}

#[test]
fn olm_lifts_permissions_for_an_operator_of_all_namespaces() {
    let rules = yaml("[{apiGroups: [''], resources: [nodes/finalizers], verbs: [update]}]");
    for (is_supported, expected) in [(true, &NONE[..]), (false, &["roleForClusterScopedOwner"])] {
        let mut version =
            object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "", "op.v1");
        version["spec"] = json!({
            "installModes": [{"type": "OwnNamespace", "supported": true}, {"type": "AllNamespaces", "supported": is_supported}],
            "install": {"spec": {"permissions": [{"serviceAccountName": "op", "rules": rules}]}},
        });
        assert_eq!(each(&lint(&version.to_string()), "/rule"), expected);
    }
}

#[test]
fn a_sample_is_put_down_to_the_account_that_reads_its_owner() {
    let reads = |plural: &str| {
        format!(
            "[{{apiGroups: [farm.example], resources: [{plural}], verbs: [get]}}, {{apiGroups: [''], resources: [services], verbs: [create]}}]"
        )
    };
    let sample =
        owned(object("v1", "Service", "shop", "web"), &[blocking("farm.example/v1", "Herd", "h")]);
    let bundle = account("herder", None, &reads("herds"))
        + &account("builder", None, &reads("barns"))
        + &to_yaml(&[sample]);
    assert_eq!(grants(&lint(&bundle)), ["herder * herds/finalizers update"]);

    // One that cannot create it is no match for an operator that may do anything.
    let admin = account("admin", None, "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    assert_eq!(each(&lint(&(bundle.clone() + &admin)), "/likelihood"), ["possible"]);
    assert_eq!(grants(&lint(&(bundle.replace("create", "patch") + &admin))), NONE);
}

#[test]
fn one_finding_covers_each_namespace_where_the_account_is_bound() {
    let bundle = ["red", "blue"]
        .map(|space| account("op", Some(space), &format!("[{RECONCILES}]")))
        .concat();
    let report = lint(&bundle);
    assert_eq!(
        grants(&report),
        ["op blue herds/finalizers update", "op red herds/finalizers update"]
    );
    assert_eq!(each(&report, "/evidence/0/from"), ["rules"]);

    let (reads, creates) = RECONCILES.split_once(",\n").unwrap();
    let split = account("op", None, &format!("[{reads}]"))
        + &account("op", Some("red"), &format!("[{creates}]"));
    assert_eq!(grants(&lint(&split)), ["op red herds/finalizers update"]);
}

#[test]
fn a_clean_result_says_what_it_left_out() {
    let scratch = Scratch::new();
    let bound = account("op", None, &format!("[{RECONCILES}]"));
    let [role, binding]: [Value; 2] = testkit::documents(&bound).try_into().unwrap();
    scratch.write("role.yaml", role.to_string());
    let unbound = scratch.run("lint role.yaml");
    assert_eq!(unbound.stdout, "no findings; 0 accounts judged\n");
    assert_mentions(
        &unbound.stderr,
        &["no binding in the input", "ClusterRole \"op\" (role.yaml:1)", "nothing to judge"],
    );

    scratch.write("binding.yaml", binding.to_string().replace(",\"namespace\":\"ops\"", ""));
    assert_mentions(&scratch.run("lint binding.yaml").stderr, &["the role op is not in the input"]);
    assert_mentions(
        &scratch.run("lint role.yaml binding.yaml").stderr,
        &["assumed to be in `default`"],
    );
    assert!(!scratch.run("lint role.yaml binding.yaml -n ops").stderr.contains("assumed"));

    scratch.write("other.yaml", account("op", None, "[]"));
    let replaced = scratch.run("lint role.yaml other.yaml");
    assert_mentions(
        &replaced.stderr,
        &["two roles share a name: ClusterRole \"op\" (role.yaml:1 and other.yaml:2)"],
    );
}

#[test]
fn sarif_has_what_code_scanning_demands() {
    let scratch = Scratch::new();
    let results = |bundle: String| {
        scratch.write("op.yaml", bundle);
        let path = scratch.0.path().canonicalize().unwrap().join("op.yaml");
        scratch.run(&format!("lint {} -o sarif", path.display())).json()["runs"][0].clone()
    };
    let bundle = account("[x](y)", None, &format!("[{RECONCILES}]"));
    let (run, moved) = (results(bundle.clone()), results(format!("# a comment\n{bundle}")));
    let result = &run["results"][0];
    assert_mentions(
        testkit::text(&result["message"]["text"]),
        &[r"\[x\](y)", r"{{apiGroups: \[farm.example\]"],
    );
    assert_mentions(
        testkit::text(&run["tool"]["driver"]["rules"][0]["help"]["text"]),
        &["-o rbac"],
    );
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "op.yaml");
    assert_ne!(result["locations"], moved["results"][0]["locations"]);
    assert_eq!(result["partialFingerprints"], moved["results"][0]["partialFingerprints"]);
    assert_ne!(
        result["partialFingerprints"],
        results(bundle.replace("herds", "barns"))["results"][0]["partialFingerprints"]
    );
}
