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
        (0, "no findings; 1 account judged, 0 findings hidden, 1 accepted\n")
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
