//! Which requests the shipped `matchConditions` send to the server.

use serde_json::{Value, json};
use system_tests::{chart::render, installation::Installation};
use testkit::{
    api::Reply,
    assert_mentions,
    cases::{definition, namespace},
    control_plane::{ControlPlane, Plugin},
    objects::*,
    yaml,
};

#[test]
fn only_what_a_rule_could_object_to_reaches_the_server() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    admin.ensure(&[
        definition(&yaml("{group: example.com, kind: Widget, plural: widgets}")),
        namespace("dev-1"),
    ]);
    let rules =
        [rule("*", "*", &["create", "patch"]), rule("apps", "replicasets/finalizers", &["update"])];
    let user = tenant(admin, "team", &rules).dry_run();
    let odd_name = r#"a'"\)|| true //"#;
    for name in [odd_name, "backup.1", "backupx1", "outsider"] {
        admin.grant(name, None, &rules[..1]);
    }
    let (permitted, unpermitted) =
        (blocking("apps/v1", "ReplicaSet", "a"), blocking("apps/v1", "Deployment", "b"));
    let mut stored = owned(config_map("team", "stored"), std::slice::from_ref(&unpermitted));
    stored["metadata"]["finalizers"] =
        json!(["orphan", "example.com/guarded", "example.com/other"]);
    let set = stateful_set("team", "set", std::slice::from_ref(&unpermitted));
    let (pod, disk) = (pod_on_claim(admin, "team", "pod", "disk"), claim("team", "disk"));
    admin.ensure(&[stored.clone(), set.clone(), disk.clone()]);

    let mut settings = every_rule_on_deny();
    settings["exempt"] =
        json!({"users": [odd_name, "backup.*"], "groups": ["break-*"], "namespaces": ["dev-*"]});
    settings["guardedFinalizers"] = json!(["example.com/guarded"]);
    settings["verifyOwners"] =
        yaml("[{apiVersion: v1, kind: Secret}, {apiVersion: apps/v1, kind: DaemonSet}]");
    let installed = Installation::new(&plane, &render("enforce", settings));
    let check = |what: &str, reaches: bool, code: u16, send: &dyn Fn() -> Reply| {
        let (before, reply) = (installed.reviews(), send());
        assert_eq!(
            (installed.reviews() - before, reply.code),
            (reaches.into(), code),
            "{what}: {}",
            reply.message()
        );
        reply
    };
    let child = |namespace: &str, reference: &Value| {
        owned(config_map(namespace, "new"), std::slice::from_ref(reference))
    };
    let loose = |api_version: &str, kind: &str| json!({"apiVersion": api_version, "kind": kind, "name": "x", "uid": "x"});
    let acting_as = |name| admin.acting_as(name).dry_run();
    let label = json!({"metadata": {"labels": {"a": "b"}}});

    check("no references", false, 201, &|| user.create(&config_map("team", "new")));
    check("a permitted owner", false, 201, &|| user.create(&child("team", &permitted)));
    check("a loose built-in owner", false, 201, &|| {
        user.create(&child("team", &loose("v1", "Service")))
    });
    check("unchanged references", false, 200, &|| user.patch(&stored, "", &label));
    check("an unchanged template", false, 200, &|| user.patch(&set, "", &label));
    check("scale", false, 200, &|| user.patch(&set, "scale", &json!({"spec": {"replicas": 2}})));
    check("pods/status", false, 200, &|| {
        user.patch(&pod, "status", &set_references(std::slice::from_ref(&unpermitted)))
    });
    check("a permitted change", false, 200, &|| {
        admin.dry_run().patch(
            &stored,
            "",
            &json!({"metadata": {"ownerReferences": null, "finalizers": null}}),
        )
    });
    check("an unguarded finalizer", false, 200, &|| {
        user.patch(&stored, "", &set_finalizers(&["orphan", "example.com/guarded"]))
    });
    check("a template with no owner", false, 201, &|| {
        user.create(&stateful_set("team", "new", &[]))
    });
    check("an exempt user", false, 201, &|| {
        acting_as(odd_name).create(&child("team", &unpermitted))
    });
    check("an exempt user by wildcard", false, 201, &|| {
        acting_as("backup.1").create(&child("team", &unpermitted))
    });
    check("an exempt group", false, 201, &|| {
        user.in_group("break-glass").create(&child("team", &unpermitted))
    });
    check("an exempt namespace", false, 201, &|| {
        acting_as("outsider").create(&child("dev-1", &unpermitted))
    });
    let mut review = owned(
        object("authentication.k8s.io/v1", "TokenReview", "", ""),
        &[loose("example.com/v1", "Widget")],
    );
    review["spec"] = json!({"token": "x"});
    check("a review", false, 201, &|| admin.create(&review));

    let pod_of = |reference: Value| {
        let mut pod = owned(object("v1", "Pod", "team", "new"), &[reference]);
        pod["spec"] = json!({"containers": [{"name": "c", "image": "i"}]});
        user.create(&pod)
    };
    check("a permitted pod", false, 201, &|| pod_of(permitted.clone()));
    check("a loosely owned pod", false, 201, &|| pod_of(loose("batch/v1", "Job")));
    check("an unpermitted pod", true, 403, &|| pod_of(blocking("batch/v1", "Job", "j")));
    check("a pod with a verified owner", true, 403, &|| pod_of(loose("apps/v1", "DaemonSet")));
    check("a dot is no wildcard", true, 403, &|| {
        acting_as("backupx1").create(&child("team", &unpermitted))
    });
    check("kube-system", true, 403, &|| {
        acting_as("outsider").create(&child("kube-system", &unpermitted))
    });
    check("a custom owner", true, 201, &|| {
        user.create(&child("team", &loose("example.com/v1", "Widget")))
    });
    check("a verified owner", true, 403, &|| user.create(&child("team", &loose("v1", "Secret"))));
    check("an unpermitted change", true, 403, &|| user.patch(&stored, "", &set_references(&[])));
    check("a guarded finalizer", true, 403, &|| {
        user.patch(&stored, "", &set_finalizers(&["orphan"]))
    });
    check("a claim in use", true, 403, &|| {
        admin.dry_run().patch(&disk, "status", &set_finalizers(&[]))
    });
    check("a blocking template", true, 403, &|| {
        user.create(&stateful_set("team", "new", std::slice::from_ref(&unpermitted)))
    });
    let mut eviction =
        owned(object("policy/v1", "Eviction", "team", "pod"), std::slice::from_ref(&unpermitted));
    eviction["deleteOptions"] = json!({"dryRun": ["All"]});
    check("a slash in the kind", true, 403, &|| {
        user.create(&child("team", &blocking("apps", "v1/ReplicaSet", "a")))
    });
    let mut renamed = unpermitted.clone();
    (renamed["apiVersion"], renamed["kind"]) = ("apps/v9".into(), "Nope".into());
    check("an edit that keeps the UID", true, 403, &|| {
        admin.dry_run().patch(&stored, "", &set_references(std::slice::from_ref(&renamed)))
    });
    check("a posted subresource", true, 403, &|| {
        user.send("POST", &admin.path(&pod, "eviction"), &eviction)
    });
    let mut space = admin.get(&namespace("team")).ok();
    space["metadata"]["ownerReferences"] = json!([loose("v1", "Node")]);
    admin.grant("finisher", None, &[rule("", "namespaces/finalize", &["update"])]);
    let finalize = || acting_as("finisher").send("PUT", &admin.path(&space, "finalize"), &space);
    assert_mentions(
        check("namespaces/finalize", true, 403, &finalize).message(),
        &["[namespaces/finalize], verbs: [delete]"],
    );

    // An expression that ran over its cost limit would fail the request with another message.
    for count in [3, 50, 200, 2000] {
        let mut references: Vec<_> = (0..count)
            .map(|index| blocking("apps/v1", "ReplicaSet", &format!("r{index}")))
            .collect();
        let many = owned(config_map("team", &format!("many-{count}")), &references);
        // One question settles the owners of one kind. `invalidOwners` must look at a long list.
        check("many permitted owners", count > 200, 201, &|| admin.create(&many));
        references[0] = unpermitted.clone();
        admin.grant("team", Some("team"), &[rule("", "configmaps", &["delete"])]);
        let reply = user.patch(&many, "", &set_references(&references));
        assert_mentions(reply.refusal(), &["deployments/finalizers"]);
    }
}

#[test]
fn a_default_install_guesses_and_never_lists() {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&[definition(&yaml("{group: example.com, kind: Widget, plural: widgets}"))]);
    let user = tenant(&plane.api, "team", &[rule("", "*", &["create", "patch"])]);
    let disk = plane.api.create(&claim("team", "disk")).ok();
    let mut objects = render("enforce", json!({"claimsInUse": "deny"}));
    for role in objects.iter_mut().filter(|object| object["kind"] == "ClusterRole") {
        role["rules"] = json!([rule("authorization.k8s.io", "subjectaccessreviews", &["create"])]);
    }
    let _installed = Installation::new(&plane, &objects);

    let child = owned(config_map("team", "child"), &[blocking("example.com/v1", "Widget", "w")]);
    let refused = user.create(&child);
    assert_mentions(refused.refusal(), &["widgets/finalizers", "are a guess"]);
    grant_printed(&plane.api, "team", refused.message());
    let admitted = testkit::eventually("the grant", || user.create(&child).into_result());
    assert_eq!(admitted.warnings, [""; 0]);
    assert_mentions(
        user.patch(&disk, "", &set_finalizers(&[])).refusal(),
        &["could not check", "may not read Pod objects"],
    );
}
