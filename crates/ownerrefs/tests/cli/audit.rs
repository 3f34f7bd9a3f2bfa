//! `ownerrefs audit`.

use serde_json::{Value, json};
use testkit::{
    api::Api,
    assert_mentions,
    cases::{definition, namespace, reference_to},
    control_plane::{ADMIN, ControlPlane, GUEST, Plugin},
    in_parallel, items,
    objects::*,
    process::{command, output},
    text, until, yaml,
};

use crate::{Scratch, each};

fn rules_by_object(report: &Value) -> Vec<String> {
    let mut found: Vec<_> = each(report, "/object/name")
        .iter()
        .zip(each(report, "/rule"))
        .map(|(name, rule)| format!("{name} {rule}"))
        .collect();
    found.sort();
    found
}

/// The collector is stopped by now, so the faults stay.
fn plant_faults(api: &Api) {
    api.ensure(&[namespace("other")]);
    let make = |name: &str, references: &[Value]| {
        api.create(&owned(config_map("shop", name), references)).ok()
    };
    let owner = make("owner", &[]);
    let altered = |key: &str, value: &str| {
        let mut reference = reference_to(&owner, false);
        reference[key] = value.into();
        [reference]
    };
    make("missing", &[blocking("v1", "Secret", "gone")]);
    make("recreated", &altered("uid", "earlier"));
    make("misnamed", &altered("name", "else"));
    make("miskinded", &altered("kind", "Secret"));
    make("unserved", &altered("apiVersion", "example.com/v9"));
    api.create(&owned(config_map("other", "abroad"), &[reference_to(&owner, false)])).ok();
    api.create(&owned(object("v1", "Node", "", "global"), &[reference_to(&owner, false)])).ok();
    let own = make("own", &[]);
    api.patch(&own, "", &set_references(&[reference_to(&own, false)])).ok();
    let database = api.get(&object("example.com/v1", "Database", "shop", "main")).ok();
    api.create(&stateful_set("shop", "db", &[reference_to(&database, true)])).ok();

    let disk = api.create(&owned(claim("shop", "disk"), &[reference_to(&database, true)])).ok();
    api.patch(
        &pod_on_claim(api, "shop", "backup", "disk"),
        "status",
        &json!({"status": {"phase": "Succeeded"}}),
    )
    .ok();
    make("loose", &[reference_to(&database, false)]);
    api.delete(&disk, "Background").ok();
    api.delete(&database, "Foreground").ok();
}

const TREE: &str = r#"
└─ finalizer "foregroundDeletion" waits for its blocking dependents
   └─ PersistentVolumeClaim "shop/disk" (terminating)
      └─ finalizer "kubernetes.io/pvc-protection" waits for the pods that use the claim
         └─ Pod "shop/backup" (finished, but not yet deleted)
"#;

#[test]
fn finds_each_planted_fault_and_nothing_on_a_healthy_cluster() {
    let mut plane = ControlPlane::start(Plugin::Off);
    let (api, scratch) = (plane.api.clone(), Scratch::new());
    api.ensure(&[
        namespace("shop"),
        definition(&yaml("{group: example.com, kind: Database, plural: databases}")),
    ]);
    plane.start_controllers();
    let database = api.create(&object("example.com/v1", "Database", "shop", "main")).ok();
    api.ensure(&[
        workload("Deployment", "shop", "web"),
        stateful_set("shop", "plain", &[reference_to(&database, false)]),
    ]);
    // More than a page, and the planted faults sort after them.
    in_parallel(4, &Vec::from_iter(0..600), |index| {
        api.create(&config_map("shop", &format!("a{index}"))).ok()
    });
    until("the pods", || api.list("v1", "Pod", "shop").len() == 2);
    let audit = format!("audit --kubeconfig {}", plane.kubeconfig(ADMIN).display());
    let healthy = scratch.run(&audit);
    assert_eq!(
        (healthy.code, healthy.stdout.as_str(), healthy.stderr.as_str()),
        (0, "no findings\n", "")
    );

    let on_a_terminal = format!("'{}' {audit}", env!("CARGO_BIN_EXE_ownerrefs"));
    let shown = output(command("script").args([
        "--quiet",
        "--return",
        "--command",
        &on_a_terminal,
        "/dev/null",
    ]));
    assert_mentions(&shown, &["configmaps: ", " objects", "no findings"]);

    plane.stop_controllers();
    plant_faults(&api);
    let planted = [
        "abroad ownerMismatch",
        "db claimTemplates",
        "global namespacedOwner",
        "main terminating",
        "miskinded ownerMismatch",
        "misnamed ownerMismatch",
        "missing ownerMissing",
        "own selfReference",
        "recreated ownerRecreated",
        "unserved ownerKindNotServed",
    ];
    assert_eq!(rules_by_object(&scratch.run(&format!("{audit} -o json")).json()), planted);
    let found = scratch.run(&audit);
    assert_eq!(found.code, 1);
    assert_mentions(&found.stdout, &[TREE]);
    assert_eq!(
        rules_by_object(&scratch.run(&format!("{audit} -n other -o json")).json()),
        ["abroad ownerMissing"]
    );
    assert_mentions(&found.stdout, &["is in another namespace, \"shop\""]);
    let confined = scratch.run(&format!("{audit} -n other"));
    assert_mentions(&confined.stdout, &["an owner in another namespace does not count"]);

    let kinds = "all,configmaps,secrets,pvc,nodes,controllerrevisions,crds,databases";
    for format in ["yaml", "json"] {
        let mut kubectl = command("kubectl");
        kubectl
            .args(["get", kinds, "-A", "-o", format, "--cache-dir"])
            .arg(plane.file("cache"))
            .env("KUBECONFIG", plane.kubeconfig(ADMIN));
        scratch.write("dump", output(&mut kubectl));
        assert_eq!(rules_by_object(&scratch.run("audit --from dump -o json").json()), planted);
        assert_mentions(&scratch.run("audit --from dump").stdout, &[TREE]);
    }

    let as_guest = format!("audit --kubeconfig {} -o json", plane.kubeconfig(GUEST).display());
    assert_eq!(scratch.run(&as_guest).code, 2);
    api.grant(GUEST, None, &[rule("", "configmaps", &["list"])]);
    let partial = scratch.run(&as_guest).json();
    assert_mentions(
        text(&partial["notes"][0]),
        &["not allowed to list", "secrets", "databases.example.com"],
    );
    let found = rules_by_object(&partial);
    assert!(
        found.contains(&"recreated ownerRecreated".into())
            && !found.contains(&"missing ownerMissing".into()),
        "{found:?}"
    );
}

fn terminating(index: usize, owner: usize) -> Value {
    let mut object = owned(
        config_map("shop", &format!("c{index}")),
        &[blocking("v1", "ConfigMap", &format!("c{owner}"))],
    );
    object["metadata"]["uid"] = format!("c{index}").into();
    object["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    object["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    object
}

#[test]
fn a_cycle_of_any_length_ends() {
    let scratch = Scratch::new();
    scratch.write_objects("ring", &[terminating(0, 1), terminating(1, 0)]);
    assert_mentions(
        &scratch.run("audit --from ring").stdout,
        &["ConfigMap \"shop/c0\" (terminating, in a cycle)", "1 finding"],
    );

    scratch.write(
        "ring",
        json!(
            (0..20_000).map(|index| terminating((index + 1) % 20_000, index)).collect::<Vec<_>>()
        )
        .to_string(),
    );
    assert_eq!(
        scratch.run("audit --from ring").stdout.matches("finalizer \"foregroundDeletion\"").count(),
        20_000
    );
}

#[test]
fn files_may_be_only_part_of_a_cluster() {
    let scratch = Scratch::new();
    let child = |name, reference| owned(config_map("", name), &[reference]);
    let objects = [
        child("a", blocking("v1", "ConfigMap", "b")),
        child("b", blocking("v1", "ConfigMap", "gone")),
        child("c", blocking("v1", "Secret", "gone")),
        child("d", blocking("example.com/v1", "Thing", "gone")),
        child("e", blocking("a/b/c", "Thing", "gone")),
    ];
    scratch.write_objects("part", &objects);
    let report = scratch.run("audit --from part -o json").json();
    assert_eq!(
        rules_by_object(&report),
        ["b ownerMissing", "c ownerMissing", "d ownerKindNotServed", "e invalidApiVersion"]
    );
    assert_eq!(each(&report, "/likelihood"), ["likely", "possible", "possible", "certain"]);
    assert_eq!(items(&report["findings"])[0]["line"], 4);
}

#[test]
fn references_are_judged_as_the_policy_judges_them() {
    let scratch = Scratch::new();
    let stored = |name: &str, references: &[Value]| {
        let mut object = owned(config_map("shop", name), references);
        object["metadata"]["uid"] = name.into();
        object
    };
    let objects = [
        stored("a", &[blocking("v1", "Secret", "a")]),
        stored("b", &[blocking("__internal", "ConfigMap", "a")]),
        stored("c", &[blocking("apps/v9", "Nope", "c")]),
    ];
    scratch.write_objects("dump", &objects);
    let report = scratch.run("audit --from dump -o json").json();
    assert_eq!(rules_by_object(&report), ["a ownerMismatch", "c ownerKindNotServed"]);
    let messages = each(&report, "/message");
    assert_mentions(&messages[0], &["will be deleted"]);
    assert_mentions(&messages[1], &["will never be collected"]);
}

#[test]
fn a_template_whose_pvcs_are_repaired_is_no_finding() {
    let scratch = Scratch::new();
    let set = stateful_set("shop", "db", &[blocking("apps/v1", "Deployment", "web")]);
    scratch.write_objects("set.yaml", &[set]);
    scratch.write("mutate.yaml", "blockOwnerDeletion: mutate");
    assert_mentions(&scratch.run("audit --from set.yaml").stdout, &["no pod will start"]);
    let repaired = scratch.run("audit --from set.yaml --settings mutate.yaml");
    assert_eq!((repaired.code, repaired.stdout.as_str()), (0, "no findings\n"));
    assert_mentions(&repaired.stderr, &["its claims will not block"]);
}
