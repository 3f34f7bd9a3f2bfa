//! The built-in controllers must get on with their work, whether the policy is strict or down.

use serde_json::json;
use system_tests::{
    chart::{kustomize, render, unfiltered},
    installation::Installation,
};
use testkit::{
    api::Api,
    assert_mentions,
    cases::{namespace, reference_to},
    control_plane::{ControlPlane, Plugin},
    items,
    objects::*,
    until,
};

#[test]
fn controllers_do_not_need_the_server() {
    let mut plane = ControlPlane::start(Plugin::Off);
    plane.start_controllers();
    let user = tenant(&plane.api, "team", &[rule("", "configmaps", &["create"])]);
    let variants = [
        ("enforce", kustomize("enforce")),
        ("repair", kustomize("repair")),
        ("strict", render("enforce", every_rule_on_deny())),
    ];
    for (name, objects) in variants {
        let mut installed = Installation::new(&plane, &objects);
        installed.stop_host();
        let rejections = plane.webhook_rejections();
        everyday_work(&plane.api, name);
        assert_eq!(plane.webhook_rejections(), rejections, "{name}");

        let refused = user.create(&owned(
            config_map("team", "child"),
            &[blocking("apps/v1", "Deployment", "web")],
        ));
        assert_mentions(
            refused.message(),
            &["failed calling webhook", "clusterwide-owner-references"],
        );
        assert!(!refused.is_ok() && plane.webhook_rejections() > rejections);
    }
}

#[test]
fn every_rule_on_deny_objects_to_nothing_that_controllers_do() {
    let mut plane = ControlPlane::start(Plugin::Off);
    plane.start_controllers();
    let installed = Installation::new(&plane, &unfiltered(render("enforce", every_rule_on_deny())));
    everyday_work(&plane.api, "strict");
    assert!(installed.reviews() > 50);
    assert_eq!(installed.objections(), 0);
}

fn everyday_work(api: &Api, space: &str) {
    let lease = object("coordination.k8s.io/v1", "Lease", "kube-system", "kube-controller-manager");
    let renewed = || api.get(&lease).ok()["spec"]["renewTime"].clone();
    let first_renewal = renewed();
    api.ensure(&[namespace(space), object("v1", "Node", "", "node")]);

    workloads_get_their_pods(api, space);
    a_rolling_update_finishes(api, space);
    a_stray_pod_is_adopted(api, space);
    deletions_finish(api, space);
    a_cycle_is_deleted(api, space);
    a_claim_waits_for_its_pod(api, space);
    api.delete(&namespace(space), "Background").ok();
    api.wait_until_gone(&namespace(space));
    until("the lease to be renewed", || renewed() != first_renewal);
}

fn workloads_get_their_pods(api: &Api, space: &str) {
    let mut set = stateful_set(space, "statefulset", &[]);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenDeleted": "Delete"});
    let mut service = object("v1", "Service", space, "web");
    service["spec"] = json!({"clusterIP": "None", "selector": {"app": "deployment"}});
    api.ensure(&[set, service]);
    api.ensure(
        &["Deployment", "DaemonSet", "Job"].map(|kind| workload(kind, space, &kind.to_lowercase())),
    );
    for app in ["deployment", "statefulset", "daemonset", "job"] {
        until(&format!("a pod of the {app}"), || !pods_of(api, space, app).is_empty());
    }
    until("an EndpointSlice", || {
        !api.list("discovery.k8s.io/v1", "EndpointSlice", space).is_empty()
    });
    until("the claim's owner", || {
        api.get(&claim(space, "data-statefulset-0")).ok()["metadata"]["ownerReferences"][0]["kind"]
            == "StatefulSet"
    });
}

fn a_rolling_update_finishes(api: &Api, space: &str) {
    let patch = json!({"spec": {
        // With no kubelet, no pod becomes available.
        "strategy": {"rollingUpdate": {"maxUnavailable": "100%"}},
        "template": {"spec": {"containers": [{"name": "c", "image": "newer"}]}},
    }});
    api.patch(&workload("Deployment", space, "deployment"), "", &patch).ok();
    until(
        "the new pod alone",
        || matches!(&pods_of(api, space, "deployment")[..], [pod] if pod["spec"]["containers"][0]["image"] == "newer"),
    );
}

fn a_stray_pod_is_adopted(api: &Api, space: &str) {
    let set = workload("ReplicaSet", space, "adopter");
    let mut pod = object("v1", "Pod", space, "stray");
    (pod["metadata"]["labels"], pod["spec"]) =
        (json!({"app": "adopter"}), set["spec"]["template"]["spec"].clone());
    api.ensure(&[pod.clone(), set]);
    until("the adoption", || {
        api.get(&pod).ok()["metadata"]["ownerReferences"][0]["name"] == "adopter"
    });
}

fn deletions_finish(api: &Api, space: &str) {
    for (kind, app, propagation) in [
        ("ReplicaSet", "adopter", "Orphan"),
        ("Deployment", "deployment", "Foreground"),
        ("DaemonSet", "daemonset", "Background"),
    ] {
        api.delete(&workload(kind, space, app), propagation).ok();
        api.wait_until_gone(&workload(kind, space, app));
    }
    until("the dependents to go", || {
        pods_of(api, space, "deployment").is_empty() && pods_of(api, space, "daemonset").is_empty()
    });
    assert!(
        items(&api.get(&object("v1", "Pod", space, "stray")).ok()["metadata"]["ownerReferences"])
            .is_empty()
    );
}

fn a_cycle_is_deleted(api: &Api, space: &str) {
    let first = api.create(&config_map(space, "first")).ok();
    let second =
        api.create(&owned(config_map(space, "second"), &[reference_to(&first, true)])).ok();
    api.patch(&first, "", &set_references(&[reference_to(&second, true)])).ok();
    api.delete(&first, "Foreground").ok();
    api.wait_until_gone(&first);
    api.wait_until_gone(&second);
}

fn a_claim_waits_for_its_pod(api: &Api, space: &str) {
    let (disk, pod) =
        (api.create(&claim(space, "disk")).ok(), pod_on_claim(api, space, "user", "disk"));
    assert!(has_finalizer(&api.delete(&disk, "Background").ok(), "kubernetes.io/pvc-protection"));
    api.delete(&pod, "Background").ok();
    api.wait_until_gone(&disk);
}
