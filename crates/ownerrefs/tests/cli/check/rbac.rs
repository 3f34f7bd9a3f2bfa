//! What `check` assumes or ignores in the RBAC, the requester and the object is never silent.

use testkit::assert_mentions;

use crate::Scratch;

const CHECK: &str =
    "check service.yaml --as system:serviceaccount:db:operator --from operator.yaml";
const ROLE: &str = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a, namespace: db}, rules: [{apiGroups: [x], resources: [z], verbs: [get]}]}";
const BINDING: &str = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a},
    roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: b, namespace: db}]}";

fn example() -> Scratch {
    let scratch = Scratch::new();
    for name in ["service.yaml", "operator.yaml"] {
        scratch
            .write(name, std::fs::read(testkit::path(&format!("examples/check/{name}"))).unwrap());
    }
    scratch
}

#[test]
fn rbac_that_does_not_count_as_written_gets_a_note() {
    let scratch = example();
    let notes = |manifests: &str, flags: &str| {
        scratch.write("more.yaml", manifests);
        scratch.run(&format!("{CHECK} --from more.yaml {flags}")).stderr
    };
    assert_eq!(notes(&format!("{ROLE}\n---\n{BINDING}\n---\n{ROLE}"), ""), "");
    assert_eq!(notes(&ROLE.replace(", namespace: db", ""), "-n db"), "");
    for (manifests, note) in [
        (
            ROLE.replace(", namespace: db", ""),
            r#"more.yaml:1: Role "a" names no namespace, so it is taken to be in "default""#,
        ),
        (BINDING.replace(", namespace: db", ""), "has a ServiceAccount with no namespace"),
        (
            BINDING.replace("view", "veiw"),
            r#"grants nothing, since there is no ClusterRole "veiw""#,
        ),
        (
            BINDING.replace("RoleBinding", "Rolebinding"),
            "did you mean the kind ClusterRoleBinding?",
        ),
        (
            ROLE.replace("rbac.authorization.k8s.io/", ""),
            "its apiVersion is not rbac.authorization.k8s.io/v1",
        ),
        (ROLE.replace("verbs", "verb"), "rules[0].verb, which is ignored: did you mean verbs?"),
        (BINDING.replace("subjects", "subject"), "did you mean subjects?"),
        (ROLE.replace("namespace", "namspace"), "did you mean namespace?"),
        (
            format!("{ROLE}\n---\n{}", ROLE.replace("get", "list")),
            r#"more.yaml:3: Role "a" replaces the one of the same name at line 1"#,
        ),
    ] {
        assert_mentions(&notes(&manifests, ""), &[note]);
    }
}

#[test]
fn a_bare_name_gets_a_caution_even_if_no_binding_names_an_account() {
    let scratch = example();
    let crd = testkit::documents(
        &std::fs::read_to_string(scratch.0.path().join("operator.yaml")).unwrap(),
    );
    let crd = Vec::from_iter(crd.into_iter().filter(|it| it["kind"] == "CustomResourceDefinition"));
    scratch.write_objects("crd.yaml", &crd);
    let fix = scratch.run("check service.yaml --as operator --from crd.yaml -o rbac");
    assert_mentions(&fix.stdout, &["kind: User"]);
    assert_mentions(
        &fix.stderr,
        &["judged as a User", "--as system:serviceaccount:NAMESPACE:NAME"],
    );
}

#[test]
fn an_object_that_is_indented_with_no_break_spaces_is_not_admitted() {
    let scratch = example();
    let object = std::fs::read_to_string(scratch.0.path().join("service.yaml")).unwrap();
    scratch.write("service.yaml", object.replace("  ", "\u{a0}\u{a0}"));
    let checked = scratch.run(CHECK);
    assert_eq!(checked.code, 2);
    assert_mentions(&checked.stderr, &["service.yaml:", "no-break space"]);
}
