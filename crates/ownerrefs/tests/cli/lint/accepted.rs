//! `.ownerrefs.yaml`.

use testkit::assert_mentions;

use super::{BUNDLE, with_rule};
use crate::{Scratch, each};

const CONFIG: &str = "accept:
  - rule: missingFinalizersRule
    account: manager
    resource: memcacheds.cache.example.com
    reason: It sets no blocking reference.
";

#[test]
fn a_finding_is_accepted_until_it_is_gone() {
    let scratch = Scratch::new();
    scratch.write("repo/op.yaml", with_rule(""));
    scratch.write("repo/.ownerrefs.yaml", CONFIG);
    let accepted = scratch.run("lint repo");
    assert_eq!(
        (accepted.code, &*accepted.stdout),
        (0, "no findings; 1 account judged, 1 accepted\n")
    );
    assert_eq!(
        scratch.run("lint repo -o json").json()["accepted"][0]["reason"],
        "It sets no blocking reference."
    );
    assert_eq!(scratch.run("lint repo -o rbac").stdout, "");

    scratch.write("repo/op.yaml", BUNDLE);
    let unused = scratch.run("lint repo");
    assert_eq!(unused.code, 1);
    assert_mentions(&unused.stdout, &["repo/.ownerrefs.yaml:2: warning[unusedAcceptance]"]);
}

#[test]
fn an_entry_accepts_only_what_it_names() {
    let scratch = Scratch::new();
    scratch.write("deploy/op.yaml", with_rule(""));
    for (from, to, is_accepted) in [
        ("manager", "system:serviceaccount:cache:manager", true),
        ("memcacheds.cache.example.com", "memcacheds/finalizers", true),
        ("account: manager", "file: deploy", true),
        ("account: manager", "file: chart", false),
        ("manager", "ager", false),
        ("cache.example.com", "other.example.com", false),
        ("missingFinalizersRule", "wrongApiGroup", false),
    ] {
        scratch.write(".ownerrefs.yaml", CONFIG.replace(from, to));
        let expected: &[_] =
            if is_accepted { &[] } else { &["missingFinalizersRule", "unusedAcceptance"] };
        assert_eq!(
            each(&scratch.run("lint deploy/op.yaml -o json").json(), "/rule"),
            expected,
            "{to}"
        );
    }
}

#[test]
fn a_resource_is_matched_with_its_group_where_no_grant_is_missing() {
    let scratch = Scratch::new();
    scratch.write(
        "op.yaml",
        testkit::read("crates/ownerrefs/tests/cli/answers/inputs/lint/dead-rules.yaml"),
    );
    for (resource, accepted) in
        [("things", 1), ("things.a.example.com", 1), ("things.other.example.org", 0)]
    {
        let entry =
            format!("accept: [{{rule: misspeltFinalizers, resource: {resource}, reason: r}}]");
        scratch.write(".ownerrefs.yaml", entry);
        let report = scratch.run("lint op.yaml -o json").json();
        assert_eq!(report["summary"]["accepted"], accepted, "{resource}");
    }
}

#[test]
fn an_unused_entry_is_reported_by_the_command_that_has_its_id() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", BUNDLE);
    for (entry, reporter) in [
        ("rule: claimTemplates, resource: deployments.apps", "audit"),
        ("rule: terminating, resource: pods", "audit"),
        ("rule: missingFinalizersRule, namespace: shop", "lint"),
        ("rule: misspelt, account: manager", "lint"),
    ] {
        scratch.write(".ownerrefs.yaml", format!("accept: [{{{entry}, reason: r}}]"));
        for command in ["lint op.yaml", "audit --from op.yaml"] {
            let expected: &[_] =
                if command.starts_with(reporter) { &["unusedAcceptance"] } else { &[] };
            let report = scratch.run(&format!("{command} -o json")).json();
            assert_eq!(each(&report, "/rule"), expected, "{command} with {entry}");
        }
    }
}

#[test]
fn a_faulty_entry_stops_the_run() {
    let scratch = Scratch::new();
    scratch.write("op.yaml", BUNDLE);
    for (config, cause) in [
        (CONFIG.replace("It sets no blocking reference.", "' '"), "needs a `reason`"),
        (
            CONFIG.replace("    reason: It sets no blocking reference.\n", ""),
            "missing field `reason`",
        ),
        (CONFIG.replace("account", "acount"), "unknown field `acount`"),
        ("accept: [{rule: wrongApiGroup, reason: r}]".into(), "would hide every such finding"),
    ] {
        scratch.write("accepted.yaml", config);
        let refused = scratch.run("lint op.yaml --config accepted.yaml");
        assert_eq!(refused.code, 2);
        assert_mentions(&refused.stderr, &["accepted.yaml:", cause]);
    }
}
