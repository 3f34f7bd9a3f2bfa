//! Slips in the input that would flip a verdict in silence, or leak what the input holds.

use std::{fs, os::unix::fs::PermissionsExt};

use testkit::assert_mentions;

use super::example;

const CHECK: &str =
    "check service.yaml --from operator.yaml --as system:serviceaccount:db:operator";
const GRANT: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fix, namespace: db}
rules:
  - apiGroups: ['*']
    resources: ['*/finalizers']
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fix, namespace: db}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fix}
subjects:
  - kind: ServiceAccount
    name: operator
";

#[test]
fn a_grant_that_would_not_count_is_refused_with_the_reason_at_its_line() {
    let scratch = example("");
    let check = |grant: &str| {
        scratch.write("grant.yaml", grant);
        scratch.run(&format!("{CHECK} --from grant.yaml"))
    };
    assert_eq!((check(GRANT).code, &*check(GRANT).stderr), (0, ""));
    for (grant, note) in [
        (
            GRANT.replace("[update]\n", "[update]\n    verbs: [get]\n"),
            "grant.yaml:8: this key repeats an earlier one",
        ),
        (format!("{GRANT}    kind: User\n    name: ann\n"), "grant.yaml:16: this key repeats"),
        (GRANT.replace("io/v1", "io/v1beta1"), "only rbac.authorization.k8s.io/v1 is served"),
        (
            GRANT.replace(
                "apiGroup: rbac.authorization.k8s.io",
                "apiGroup: rbac.authorization.k8s.io/v1",
            ),
            "roleRef.apiGroup must be",
        ),
        (format!("{GRANT}    apiGroup: rbac.authorization.k8s.io\n"), "a subject's apiGroup"),
        (GRANT.replace("[update]\n", "[update]\n  - verbs: [get]\n"), "each rule needs apiGroups"),
        (
            GRANT.split("---").next().unwrap().into(),
            "grant.yaml:5: Role \"fix\" has the missing rule, but no binding gives",
        ),
        (
            GRANT.replace("namespace: db", "namespace: shop"),
            "applies only in namespace \"shop\", and the permission is needed in namespace \"db\"",
        ),
    ] {
        let outcome = check(&grant);
        assert_mentions(&outcome.stderr, &[note]);
        assert_eq!(outcome.code, 1, "{note}");
    }
    assert_mentions(
        &check(&GRANT.replace("{name: fix, namespace: db}\nrules", "{name: fix\nrules")).stderr,
        &["on or before line 4"],
    );
}

#[test]
fn a_second_owner_without_its_dash_gets_a_note() {
    let scratch = example("");
    let object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  ownerReferences:\n  - {}\n".replace(
        "{}",
        "apiVersion: v1\n    kind: Pod\n    name: a\n    uid: a\n    apiVersion: v1\n    kind: Pod\n    name: b\n    uid: b",
    );
    scratch.write("service.yaml", object);
    assert_mentions(
        &scratch.run(CHECK).stderr,
        &["service.yaml:10: this key repeats", "`-` missing"],
    );
}

#[test]
fn a_name_that_is_no_service_accounts_keeps_its_caution() {
    let scratch = example("");
    let misspelt = scratch.run(&format!("{} -o rbac", CHECK.replace("account:", "accounts:")));
    assert_eq!(misspelt.stdout, "");
    assert_mentions(&misspelt.stderr, &["did you mean --as system:serviceaccount:db:operator?"]);

    let bare = "check service.yaml --from operator.yaml --as manager";
    scratch.write("fix.yaml", scratch.run(&format!("{bare} -o rbac")).stdout);
    let cured = scratch.run(&format!("{bare} --from fix.yaml"));
    assert!(cured.code == 0 && cured.stderr.contains("is judged as a User"), "{}", cured.stderr);
}

#[test]
fn no_credential_is_written_or_echoed() {
    let scratch = example("");
    scratch.write("service.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {copy: hunter}}, stringData: {a: hunter}}");
    scratch.run(&format!("{CHECK} --old service.yaml --write-request request.json"));
    let path = scratch.0.path().join("request.json");
    let written = fs::read_to_string(&path).unwrap();
    assert!(written.contains("Secret") && !written.contains("hunter"), "{written}");
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);

    for contents in ["PASSWORD=hunter", "PASSWORD=hunter: x", "- hunter"] {
        scratch.write("env", contents);
        for command in [
            &format!("{CHECK} --settings env"),
            "kinds --from operator.yaml --check env",
            "lint operator.yaml --config env",
        ] {
            let outcome = scratch.run(command);
            assert!(
                outcome.code == 2 && !outcome.stderr.contains("hunter"),
                "{command}: {}",
                outcome.stderr
            );
        }
    }
}
