//! `ownerrefs kinds`.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::definition,
    control_plane::{ControlPlane, GUEST, Plugin},
    eventually, in_parallel, items,
    objects::{blocking, config_map, object, owned},
    yaml,
};

use crate::Scratch;

#[test]
fn a_cluster_with_500_crds_and_its_files_give_the_same_values() {
    let crds: Vec<Value> = (0..500)
        .map(|index| {
            definition(&json!({
                "group": format!("g{}.example.com", index / 10), "kind": format!("Mouse{index}"),
                "plural": format!("mice{index}"), "scope": (["Namespaced", "Cluster"][index % 2]),
                "versions": ["v1", "v0"], "unserved": if index == 0 { json!([]) } else { json!(["v0"]) },
            }))
        })
        .collect();
    let scratch = Scratch::new();
    scratch.write_objects("crds/all.yaml", &crds);
    let from_files = scratch.run("kinds --from crds");
    let values = yaml(&from_files.stdout);
    let kinds = items(&values["settings"]["ownerKinds"]);
    assert_eq!((from_files.code, kinds.len()), (0, 501));
    assert_eq!(
        kinds[2],
        yaml("{apiVersion: g0.example.com/v1, kind: Mouse1, resource: mice1, namespaced: false}")
    );
    assert_eq!(scratch.run("kinds --from crds -o json").json(), values);

    let plane = ControlPlane::start(Plugin::Off);
    in_parallel(4, &crds, |crd| plane.api.create(crd).ok());
    let mut dead = object("apiregistration.k8s.io/v1", "APIService", "", "v1.dead.example.com");
    dead["spec"] = yaml(
        "{group: dead.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
          insecureSkipTLSVerify: true, service: {namespace: default, name: gone}}",
    );
    plane.api.create(&dead).ok();
    // Discovery needs no grant.
    let command = format!("kinds --kubeconfig {}", plane.kubeconfig(GUEST).display());
    eventually("the CRDs to be served", || {
        let found = scratch.run(&command);
        let is_complete =
            found.stdout == from_files.stdout && found.stderr.contains("dead.example.com/v1");
        if is_complete { Ok(()) } else { Err((found.stdout.lines().count(), found.stderr)) }
    });
}

#[test]
fn what_would_give_no_usable_values_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("pod.yaml", "{apiVersion: v1, kind: Pod}");
    scratch.write_objects("upper.yaml", &[definition(&yaml("{group: a.io, kind: A, plural: As}"))]);
    scratch.write_objects(
        "fine.yaml",
        &[definition(&yaml("{group: a.io, kind: 'No', plural: 'no'}"))],
    );
    scratch.write_objects(
        "scope.yaml",
        &[definition(&yaml("{group: a.io, kind: A, plural: as, scope: cluster}"))],
    );
    for (arguments, cause) in [
        ("kinds --from scope.yaml", "spec.scope: expected `Namespaced` or `Cluster`"),
        ("kinds --from pod.yaml", "no CustomResourceDefinition"),
        ("kinds --from upper.yaml", "lower-case plural"),
        ("kinds --from fine.yaml -o sarif", "prints Helm values"),
    ] {
        let failed = scratch.run(arguments);
        assert_eq!((failed.code, failed.stdout.as_str()), (2, ""), "{arguments}");
        assert_mentions(&failed.stderr, &[cause]);
    }
    assert_mentions(
        &scratch.run("kinds --from fine.yaml").stdout,
        &[r#"kind: "No", resource: "no""#],
    );
}

#[test]
fn check_names_what_is_out_of_date_and_owners_only_leaves_out_the_rest() {
    let scratch = Scratch::new();
    let crd = |names: &str| definition(&yaml(&format!("{{group: a.io, {names}}}")));
    let (mouse, cat) = (crd("kind: Mouse, plural: mice"), crd("kind: Cat, plural: cats"));
    let dependent = owned(config_map("a", "b"), &[blocking("a.io/v1", "Mouse", "m")]);
    scratch.write_objects("old.yaml", &[crd("kind: Mouse, plural: mouses"), cat.clone()]);
    scratch.write_objects("new.yaml", &[mouse, cat, dependent]);
    scratch.write("all", scratch.run("kinds --from new.yaml").stdout);
    scratch.write("stale", scratch.run("kinds --from old.yaml -o json").stdout);
    scratch.write("owners", scratch.run("kinds --from new.yaml --owners-only").stdout);
    scratch.write("other", "variant: warn");

    let check =
        |arguments: &str| scratch.run(&format!("kinds --from new.yaml --check {arguments}"));
    for (arguments, code, said) in [
        ("all", 0, "up to date"),
        ("all --owners-only", 0, "up to date"),
        ("owners --owners-only", 0, "up to date"),
        ("owners", 1, "missing: a.io/v1 Cat, as cats, namespaced\n1 difference"),
        (
            "stale",
            1,
            "missing: a.io/v1 Mouse, as mice, namespaced\nnot served: a.io/v1 Mouse, as mouses",
        ),
        ("other", 2, "other has no ownerKinds"),
    ] {
        let checked = check(arguments);
        assert_eq!(checked.code, code, "{arguments}");
        assert_mentions(&(checked.stdout + &checked.stderr), &[said]);
    }
    assert_eq!(check("stale -o json").json()["unserved"][0]["resource"], "mouses");

    scratch.write_objects(
        "write.yaml",
        &[owned(config_map("a", "b"), &[blocking("a.io/v1", "Mouse", "m")])],
    );
    scratch.write_objects("none.yaml", &[config_map("a", "c")]);
    let refused = scratch.run("check write.yaml --as ann --from none.yaml --settings all");
    assert_mentions(&refused.stdout, &["mice/finalizers"]);
}
