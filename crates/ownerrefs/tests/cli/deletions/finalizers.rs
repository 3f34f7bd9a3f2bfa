//! The finalizers of Kubernetes and its CSI sidecars. No sidecar runs here: the objects are written
//! after their source.

use serde_json::Value;
use testkit::{assert_mentions, items, text, yaml};

use super::{commands, held, on, stored};

/// A finalizer, the terminating object, and one that it waits for.
const CASES: &str = "
- [kubernetes.io/pv-protection, &volume [v1, PersistentVolume, pv, 'spec: {claimRef: {namespace: a, name: disk}}'], &claim [v1, PersistentVolumeClaim, a/disk, '']]
- [kubernetes.io/pv-controller, *volume, *claim]
- [external-provisioner.volume.kubernetes.io/finalizer, *volume, *claim]
- [external-attacher/ebs-csi-aws-com, *volume, [storage.k8s.io/v1, VolumeAttachment, va, 'spec: {source: {persistentVolumeName: pv}}']]
- [kubernetes.io/vac-protection, [storage.k8s.io/v1, VolumeAttributesClass, fast, ''], [v1, PersistentVolumeClaim, a/b, 'spec: {volumeAttributesClassName: fast}']]
- [provisioner.storage.kubernetes.io/cloning-protection, *claim, [v1, PersistentVolumeClaim, a/b, 'spec: {dataSource: {kind: PersistentVolumeClaim, name: disk}}']]
- [snapshot.storage.kubernetes.io/pvc-as-source-protection, *claim, [snapshot.storage.k8s.io/v1, VolumeSnapshot, a/s, 'spec: {source: {persistentVolumeClaimName: disk}}']]
- - snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection
  - &snapshot [snapshot.storage.k8s.io/v1, VolumeSnapshot, a/s, 'status: {boundVolumeSnapshotContentName: c, volumeGroupSnapshotName: g}']
  - &restored [v1, PersistentVolumeClaim, a/b, 'spec: {dataSource: {kind: VolumeSnapshot, name: s}}, status: {phase: Pending}']
- [provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection, *snapshot, *restored]
- [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection, *snapshot, &content [snapshot.storage.k8s.io/v1, VolumeSnapshotContent, c, 'spec: {volumeSnapshotRef: {namespace: a, name: s}}']]
- [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection, *content, *snapshot]
- [snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection, *snapshot, &group [groupsnapshot.storage.k8s.io/v1beta2, VolumeGroupSnapshot, a/g, 'status: {boundVolumeGroupSnapshotContentName: gc}']]
- [groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection, *group, &whole [groupsnapshot.storage.k8s.io/v1beta2, VolumeGroupSnapshotContent, gc, 'spec: {volumeGroupSnapshotRef: {namespace: a, name: g}}']]
- [groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection, *whole, *group]
- [batch.kubernetes.io/job-tracking, [v1, Pod, a/p, 'metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: j}]}'], [batch/v1, Job, a/j, '']]
- [networking.k8s.io/service-cidr-finalizer, [networking.k8s.io/v1, ServiceCIDR, r, 'spec: {cidrs: [10.1.0.0/24]}'], [networking.k8s.io/v1, IPAddress, 10.1.0.7, '']]
- [resource.kubernetes.io/delete-protection, [resource.k8s.io/v1, ResourceClaim, a/gpu, 'status: {reservedFor: [{resource: pods, name: p}]}'], [v1, Pod, a/p, '']]
- [scheduling.k8s.io/podgroup-protection, [scheduling.k8s.io/v1alpha2, PodGroup, a/g, ''], [v1, Pod, a/p, 'spec: {schedulingGroup: {podGroupName: g}}']]
- [gateway-exists-finalizer.gateway.networking.k8s.io, [gateway.networking.k8s.io/v1, GatewayClass, k, ''], [gateway.networking.k8s.io/v1, Gateway, a/g, 'spec: {gatewayClassName: k}']]
";

fn object(short: &Value) -> Value {
    stored(text(&short[0]), text(&short[1]), text(&short[2]), text(&short[3]))
}

#[test]
fn each_names_the_object_that_it_waits_for() {
    for case in items(&yaml(CASES)) {
        let (waiting, awaited) = (held(object(&case[1]), &[text(&case[0])]), object(&case[2]));
        let mut bystander = awaited.clone();
        bystander["metadata"]["name"] = "bystander".into();
        bystander["metadata"]["uid"] = "bystander".into();
        (bystander["spec"], bystander["status"]) = (Value::Null, Value::Null);
        let report = on(&[waiting.clone(), awaited.clone(), bystander], "audit -o json").json();
        let [hold] = items(&report["findings"][0]["heldBy"]) else { panic!("{report}") };
        let names: Vec<_> = items(&hold["heldBy"]).iter().map(|it| &it["object"]["name"]).collect();
        assert_eq!(names, [&awaited["metadata"]["name"]], "{report}");
        let printed = on(&[waiting, awaited.clone()], "audit").stdout;
        let (_, cure) = commands(&printed).find(|(step, _)| step.starts_with("next step")).unwrap();
        // A bound volume is made again, and its claim is left alone.
        let is_bound =
            case[1][1] == "PersistentVolume" && awaited["kind"] == "PersistentVolumeClaim";
        assert_mentions(cure, &[format!("/{}", if is_bound { "pv" } else { text(names[0]) })]);
    }
}

#[test]
fn one_that_waits_for_no_object_names_who_removes_it() {
    let managed = r#"metadata: {managedFields: [{manager: kubectl}, {manager: dns-operator, fieldsV1: {'f:metadata': {'f:finalizers': {'v:"dns.example/record"': {}}}}}]}"#;
    let service = held(
        stored("v1", "Service", "a/web", managed),
        &["service.kubernetes.io/load-balancer-cleanup", "dns.example/record"],
    );
    assert_mentions(
        &on(&[service], "audit").stdout,
        &[
            "waits for the cloud controller manager",
            "may still be billed",
            r#"field manager "dns-operator""#,
        ],
    );
}
