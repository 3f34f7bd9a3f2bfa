//! The guard's CEL against the Rust of the rules on DELETE, in verdict and in words, under seeded settings.

use corpus::StandIn;
use fastrand::Rng;
use owner_references_policy::{
    cluster::poll_once,
    policy::{
        Request, Settings, evaluate,
        finding::{Cause, Effect},
        protection::LABEL,
        request::COLLECTORS,
        response::describe,
    },
};
use serde_json::{Value, json};
use system_tests::chart::render;
use testkit::{
    admission_policies::AdmissionPolicies,
    api::Api,
    cases::{definition, namespace},
    control_plane::{ControlPlane, Plugin},
    in_parallel,
    objects::*,
    pick, seed, size, text, yaml,
};

const NAMESPACES: [&str; 5] = ["plain", "locked", "released", "odd", "scratch-1"];
const LABELS: [Option<&str>; 6] = [None, Some("true"), Some("false"), Some("True"), None, None];

fn with_label(mut object: Value, label: Option<&str>) -> Value {
    if let Some(label) = label {
        object["metadata"]["labels"] = json!({LABEL: label});
    }
    object
}

fn draw_object(random: &mut Rng, index: usize) -> Value {
    let (space, pod) =
        (pick(random, &NAMESPACES), format!("web{index}{}", pick(random, &["-0", "-0", ""])));
    let name = pick(
        random,
        &[format!("data-{pod}"), format!("{pod}-tmp"), format!("{pod}x"), pod.clone()],
    );
    let mut object = match random.u8(..12) {
        0 => config_map(space, &name),
        1 => object("v1", "Secret", space, &name),
        2 => object("v1", "Endpoints", space, &name),
        3 => workload("ReplicaSet", space, &name),
        4 => object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &name),
        5 => definition(
            &json!({"group": format!("g{index}.example.com"), "kind": "A", "plural": "as"}),
        ),
        _ => claim(space, &name),
    };
    let owners = (0..pick(random, &[0, 1, 1, 1, 2])).map(|place| {
        let (api_version, kind) = pick(random, &[("v1", "Pod"), ("v1", "Pod"), ("batch/v1", "Job"), ("a.io/v1", "Job")]);
        let controller = pick(random, &[Some(true), Some(true), Some(false), None]).filter(|_| place == 0);
        json!({"apiVersion": api_version, "kind": kind, "name": pod, "uid": format!("u{place}"), "controller": controller})
    });
    object = owned(object, &Vec::from_iter(owners));
    with_label(object, pick(random, &LABELS))
}

fn draw_settings(random: &mut Rng, round: usize) -> Value {
    let kinds = yaml(
        "[{apiVersion: v1, kind: PersistentVolumeClaim}, {apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: Endpoints},
        {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}]",
    );
    let disposable =
        yaml("[[], [{apiVersion: batch/v1, kind: Job}], [{apiVersion: v1, kind: Pod}]]");
    json!({
        "cascadingDeletion": if round == 3 { "ignore" } else { "deny" },
        "crdDeletion": if round == 2 { "ignore" } else { "deny" },
        "protectedKinds": pick(random, &[json!([]), kinds]), "disposableOwners": disposable[round % 3],
        "exempt": (round % 2 == 1).then(|| json!({"users": ["system:*", "b.b"], "groups": ["on-*"], "namespaces": ["scratch-*"]})),
    })
}

/// Sends a DELETE as a dry run. Returns the refusal, and the request that admission was shown.
fn delete(admin: &Api, object: &Value, random: &mut Rng) -> (Option<String>, Value) {
    let user = pick(random, &[&COLLECTORS[..], &["ann", "ann", "b.b", "bob"]].concat());
    let groups = ["system:masters", pick(random, &["on-call", "staff", "staff"])];
    let (collection, name) = (admin.collection(object), text(&object["metadata"]["name"]));
    // Namespaces cannot be deleted as a collection.
    let is_named = object["kind"] == "Namespace" || random.u8(..4) > 0;
    let path = match is_named {
        true => format!("{collection}/{name}"),
        false => format!("{collection}?fieldSelector=metadata.name={name}"),
    };
    let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "dryRun": ["All"]});
    let reply = admin
        .acting_as(user)
        .in_group(groups[0])
        .in_group(groups[1])
        .send("DELETE", &path, &options);
    let request = json!({
        "operation": "DELETE", "userInfo": {"username": user, "groups": groups}, "kind": {"kind": object["kind"]},
        "resource": {
            "group": owner_references_policy::kinds::group_of(text(&object["apiVersion"])),
            "resource": collection.rsplit('/').next(),
        },
        "namespace": object["metadata"][if object["kind"] == "Namespace" { "name" } else { "namespace" }],
        "name": is_named.then_some(name), "oldObject": object,
    });
    ((!reply.is_ok()).then(|| reply.refusal().into()), request)
}

#[test]
fn the_guards_cel_agrees_with_the_rust() {
    let (plane, random) = (ControlPlane::start(Plugin::Off), &mut Rng::with_seed(seed()));
    let admin = &plane.api;
    let namespaces =
        NAMESPACES.into_iter().zip(LABELS).map(|(name, label)| with_label(namespace(name), label));
    let namespaces = Vec::from_iter(namespaces.map(|it| admin.create(&it).ok()));
    let mut objects = Vec::from_iter(
        (0..size(200, 600)).map(|index| admin.create(&draw_object(random, index)).ok()),
    );
    // No controller runs, so a deleted claim keeps its finalizer.
    for claim in objects.iter_mut().filter(|it| it["kind"] == "PersistentVolumeClaim").step_by(10) {
        *claim = admin.delete(claim, "Background").ok();
    }
    objects.extend(namespaces.clone());

    let mut said = String::new();
    for round in 0..size(4, 12) {
        let settings = draw_settings(random, round);
        let _installed = AdmissionPolicies::new(admin, &render("guard", settings.clone()));
        let seeded = Vec::from_iter(objects.iter().map(|object| (object, random.u64(..))));
        let refusals = in_parallel(4, &seeded, |(object, seed)| {
            let (by_cel, shown) = delete(admin, object, &mut Rng::with_seed(*seed));
            let request = Request::from_json(&shown.to_string()).unwrap();
            let parsed = Settings::from_value(settings.clone()).unwrap();
            let decision = poll_once(evaluate(
                &request,
                &parsed,
                &StandIn::new(&namespaces, &Default::default()),
            ))
            .unwrap();
            let of_guard = decision
                .with(Effect::Deny)
                .filter(|it| !matches!(it.cause, Cause::TakesProtected(_)));
            let by_rust =
                of_guard.last().map(|finding| describe(&request, &parsed, Effect::Deny, finding));
            assert_eq!(
                by_cel.is_some(),
                by_rust.is_some(),
                "{by_cel:?}\n{by_rust:?}\n{settings}\n{shown}"
            );
            // The CEL speaks of a locked definition's instances even while `crdDeletion` is off.
            if object["kind"] != "CustomResourceDefinition" || settings["crdDeletion"] == "deny" {
                testkit::assert_mentions(by_cel.as_deref().unwrap_or_default(), by_rust.as_slice());
            }
            by_rust.unwrap_or_else(|| "admitted".into())
        });
        said += &refusals.concat();
    }
    for words in [
        "admitted",
        "that names it",
        "by its label",
        "of its Namespace",
        "any instances",
        "the other objects",
    ] {
        assert!(said.matches(words).count() >= 5, "one-sided requests: {words}");
    }
}
