//! Failures that operators have met, from the first symptom to the cure.

use serde_json::{Value, json};
use system_tests::{
    chart::{kustomize, render},
    installation::Installation,
};
use testkit::{
    api::Api,
    assert_mentions,
    cases::{definition, reference_to, wait_for_plugin},
    control_plane::{ControlPlane, Plugin},
    eventually,
    objects::*,
    text, until, yaml,
};

const CONTROLLER: &str = "system:serviceaccount:kube-system:statefulset-controller";

/// An operator in a new namespace makes a database, and a StatefulSet whose claims block its deletion.
fn apply_database(admin: &Api, space: &str) -> testkit::api::Reply {
    let operator = tenant(admin, space, &[rule("*", "*", &["*"])]);
    let database = operator.create(&object("db.example.com/v1", "Database", space, "main")).ok();
    operator.create(&stateful_set(space, "db", &[reference_to(&database, true)]))
}

#[test]
fn a_claim_template_that_the_controller_is_refused() {
    let mut plane = ControlPlane::start(Plugin::On);
    let definitions =
        [definition(&yaml("{group: db.example.com, kind: Database, plural: databases}"))];
    plane.api.ensure(&definitions);
    plane.start_controllers();
    let admin = &plane.api;
    wait_for_plugin(admin, &definitions);
    let has_pod = |space| !pods_of(admin, space, "db").is_empty();
    let wait_for_refusal = |space| {
        let is_refusal =
            |event: &Value| text(&event["message"]).contains("cannot set blockOwnerDeletion");
        until("the controller's refusal", || {
            admin.list("v1", "Event", space).iter().any(is_refusal)
        });
    };

    // With only the plugin, the StatefulSet is admitted in silence and no pod appears.
    assert_eq!(apply_database(admin, "silent").into_result().unwrap().warnings, [""; 0]);
    wait_for_refusal("silent");
    assert!(!has_pod("silent"));

    {
        let _installed = Installation::new(&plane, &kustomize("enforce"));
        let warnings = apply_database(admin, "warned").into_result().unwrap().warnings;
        assert_mentions(
            &warnings[0],
            &["claim template \"data\"", "no pod will start", CONTROLLER, "databases/finalizers"],
        );
        wait_for_refusal("warned");
        grant_printed(admin, CONTROLLER, &warnings[0]);
        until("the pod, after the grant", || has_pod("warned"));
    }
    {
        let _installed =
            Installation::new(&plane, &render("enforce", json!({"claimTemplates": "deny"})));
        assert_mentions(
            apply_database(admin, "denied").refusal(),
            &[CONTROLLER, "Database \"main\"", "databases/finalizers"],
        );
        // The stored template is unchanged, so it is no reason to refuse.
        let set = stateful_set("silent", "db", &[]);
        assert_eq!(
            admin
                .patch(&set, "", &json!({"spec": {"replicas": 2}}))
                .into_result()
                .unwrap()
                .warnings,
            [""; 0]
        );
    }

    // Even on deny the rule only warns, because the StatefulSet will work.
    let _installed =
        Installation::new(&plane, &render("repair", json!({"claimTemplates": "deny"})));
    let applied = apply_database(admin, "repaired");
    assert_mentions(&applied.warnings.concat(), &["its claims will not block"]);
    let set = applied.ok();
    assert_eq!(
        set["spec"]["volumeClaimTemplates"][0]["metadata"]["ownerReferences"][0]["blockOwnerDeletion"],
        true
    );
    until("the pod, after the repair", || has_pod("repaired"));
    assert_eq!(
        admin.get(&claim("repaired", "data-db-0")).ok()["metadata"]["ownerReferences"][0]["blockOwnerDeletion"],
        false
    );
}

#[test]
fn a_claim_handed_over_to_a_virtual_machine() {
    let mut plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&[definition(&yaml(
        "{group: vm.example.com, kind: VirtualMachine, plural: virtualmachines}",
    ))]);
    plane.start_controllers();
    let admin = &plane.api;
    for (space, variant, is_granted) in
        [("refused", "enforce", false), ("repaired", "repair", false), ("granted", "enforce", true)]
    {
        let _installed = Installation::new(&plane, &kustomize(variant));
        let importer = tenant(admin, space, &[rule("", "*", &["get", "patch", "delete"])]);
        let machine =
            admin.create(&object("vm.example.com/v1", "VirtualMachine", space, "vm")).ok();
        let temporary =
            admin.create(&owned(config_map(space, "import"), &[reference_to(&machine, true)])).ok();
        let disk =
            admin.create(&owned(claim(space, "disk"), &[reference_to(&temporary, false)])).ok();

        let copied = json!({"metadata": {"ownerReferences": importer.get(&temporary).ok()["metadata"]["ownerReferences"]}});
        let mut reply = importer.patch(&disk, "", &copied);
        if variant == "enforce" {
            assert_mentions(
                reply.refusal(),
                &[space, "VirtualMachine \"vm\"", "virtualmachines/finalizers"],
            );
            if !is_granted {
                assert_eq!(
                    admin.get(&disk).ok()["metadata"]["ownerReferences"][0]["name"],
                    "import"
                );
                continue;
            }
            grant_printed(admin, space, reply.message());
            reply = eventually("the grant", || importer.patch(&disk, "", &copied).into_result());
        }
        assert_eq!(
            reply.ok()["metadata"]["ownerReferences"],
            json!([reference_to(&machine, is_granted)])
        );
        importer.delete(&temporary, "Background").ok();
        assert!(admin.get(&disk).ok()["metadata"]["deletionTimestamp"].is_null());
        admin.delete(&machine, "Background").ok();
        admin.wait_until_gone(&disk);
    }
}

#[test]
fn a_resource_owned_by_a_claim_that_is_recreated() {
    let mut plane = ControlPlane::start(Plugin::Off);
    plane
        .api
        .ensure(&[definition(&yaml("{group: csi.example.com, kind: Reclaim, plural: reclaims}"))]);
    plane.start_controllers();
    let admin = &plane.api;
    let objects = render(
        "enforce",
        yaml(
            "{invalidOwners: deny, verifyOwners: [{apiVersion: v1, kind: PersistentVolumeClaim}]}",
        ),
    );
    let _installed = Installation::new(&plane, &objects);
    let rules = [
        rule("csi.example.com", "reclaims", &["create"]),
        rule("", "persistentvolumeclaims/finalizers", &["update"]),
    ];
    let controller = tenant(admin, "csi", &rules);
    let create = |name, owner: &Value| {
        controller.create(&owned(
            object("csi.example.com/v1", "Reclaim", "csi", name),
            &[reference_to(owner, true)],
        ))
    };

    let first = admin.create(&claim("csi", "data")).ok();
    assert_eq!(create("a", &first).into_result().unwrap().warnings, [""; 0]);
    admin.delete(&first, "Background").ok();
    admin.wait_until_gone(&first);
    assert_mentions(create("b", &first).refusal(), &["will be deleted", "does not exist"]);

    // Well within the 5 s for which the host would remember the first claim.
    let second = admin.create(&claim("csi", "data")).ok();
    assert_eq!(create("c", &second).into_result().unwrap().warnings, [""; 0]);
    assert_mentions(
        create("d", &first).refusal(),
        &["will be deleted", "PersistentVolumeClaim \"data\"", "another UID"],
    );
}
