//! What the module takes for granted about Kubernetes, against a real API server.

use std::collections::BTreeSet;

use corpus::fixture_of;
use owner_references_policy::kinds::{built_in::KUBERNETES, conventional_plural};
use serde_json::{Value, json};
use system_tests::hosts::run;
use testkit::{
    cases::{Case, definition},
    control_plane::{ControlPlane, Plugin},
    items,
    objects::{blocking, claim, object, workload},
    text, yaml,
};

#[test]
fn the_table_of_kinds_is_what_discovery_lists() {
    let plane = ControlPlane::start(Plugin::Off);
    let groups = plane.api.get_path("/apis").ok();
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let mut served = BTreeSet::new();
    for path in versions
        .map(|version| format!("/apis/{}", text(&version["groupVersion"])))
        .chain(["/api/v1".into()])
    {
        let list = plane.api.get_path(&path).ok();
        for found in
            items(&list["resources"]).iter().filter(|found| !text(&found["name"]).contains('/'))
        {
            served.insert(format!(
                "{} {} {} {}",
                text(&list["groupVersion"]),
                text(&found["kind"]),
                text(&found["name"]),
                found["namespaced"]
            ));
        }
    }
    let known: BTreeSet<_> = KUBERNETES
        .iter()
        .flat_map(|api| {
            api.kinds.iter().map(|kind| {
                format!(
                    "{} {kind} {} {}",
                    api.api_version(),
                    conventional_plural(kind),
                    api.namespaced
                )
            })
        })
        .collect();
    assert_eq!(served.difference(&known).collect::<Vec<_>>(), [""; 0]);
    // These are stable from 1.36 on.
    let unserved: Vec<_> =
        known.difference(&served).filter(|row| !row.contains(" MutatingAdmissionPolicy")).collect();
    assert_eq!(unserved, [""; 0]);
}

/// One object of each built-in kind with a `/status`.
fn objects_with_status() -> Vec<Value> {
    let specs = yaml(
        "
        - [v1, Namespace, {}]
        - [v1, Node, {}]
        - [v1, PersistentVolume, {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /x}}]
        - [v1, Pod, &pod {containers: [{name: c, image: i}], restartPolicy: Never}]
        - [v1, ReplicationController, {template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}]
        - [v1, ResourceQuota, {}]
        - [v1, Service, {type: ExternalName, externalName: example.com}]
        - [autoscaling/v2, HorizontalPodAutoscaler, {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}]
        - [batch/v1, CronJob, {schedule: '@daily', jobTemplate: {spec: {template: {spec: *pod}}}}]
        - [networking.k8s.io/v1, Ingress, {defaultBackend: {service: {name: x, port: {number: 80}}}}]
        - [networking.k8s.io/v1, ServiceCIDR, {cidrs: [10.1.0.0/24]}]
        - [policy/v1, PodDisruptionBudget, {}]
        - [flowcontrol.apiserver.k8s.io/v1, FlowSchema, {priorityLevelConfiguration: {name: x}}]
        - [flowcontrol.apiserver.k8s.io/v1, PriorityLevelConfiguration, {type: Limited, limited: {limitResponse: {type: Reject}}}]
        - [resource.k8s.io/v1, ResourceClaim, {devices: {}}]
        - [storage.k8s.io/v1, VolumeAttachment, {attacher: x, nodeName: x, source: {persistentVolumeName: x}}]
        - - admissionregistration.k8s.io/v1
          - ValidatingAdmissionPolicy
          - validations: [{expression: 'true'}]
            matchConstraints: {resourceRules: [{apiGroups: [x], apiVersions: [v1], resources: [x], operations: [CREATE]}]}",
    );
    let mut objects: Vec<_> = items(&specs)
        .iter()
        .map(|row| {
            let mut made = object(text(&row[0]), text(&row[1]), "", "x");
            made["spec"] = row[2].clone();
            made
        })
        .collect();
    let mut service = object("apiregistration.k8s.io/v1", "APIService", "", "v1.x.example.com");
    service["spec"] = json!({"group": "x.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1});
    objects.extend([
        service,
        claim("", "x"),
        definition(&yaml("{group: example.com, kind: X, plural: xs}")),
    ]);
    objects.extend(
        ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"]
            .map(|kind| workload(kind, "", "x")),
    );
    objects
}

#[test]
fn the_module_judges_exactly_what_a_status_update_stores() {
    let plane = ControlPlane::start(Plugin::Off);
    let mut wrong = Vec::new();
    for mut object in objects_with_status() {
        object["metadata"]["namespace"] = "default".into();
        object["metadata"]["finalizers"] = json!(["orphan"]);
        plane.api.create(&object).ok();
        let references = json!([blocking("v1", "Node", "node")]);
        for (field, value) in [("ownerReferences", references), ("finalizers", Value::Null)] {
            let patch = json!({"metadata": {field: value}});
            let before = plane.api.get(&object).ok()["metadata"][field].clone();
            let is_stored = plane.api.dry_run().patch(&object, "status", &patch).ok()["metadata"]
                [field]
                != before;
            let case = json!({"name": "status", "user": {"name": "nobody"}, "existing": object, "patch": patch, "subresource": "status"});
            let (response, _) =
                run(&fixture_of(&Case::new(&case, "default"), json!({"finalizers": "deny"})));
            if is_stored != (response["allowed"] == false) {
                wrong.push(format!("{} {field}: stored {is_stored}", object["kind"]));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
