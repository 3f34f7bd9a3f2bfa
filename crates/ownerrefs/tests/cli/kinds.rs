//! `ownerrefs kinds`.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::definition,
    control_plane::{ControlPlane, GUEST, Plugin},
    eventually, in_parallel, items,
    objects::object,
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
