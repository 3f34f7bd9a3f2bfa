//! The keeper's CronJob. The test stands in for the kubelet: it runs the image's binary as the Job's ServiceAccount.

use serde_json::json;
use system_tests::{chart::only, gatekeeper::deployment::unpack_image};
use tempfile::TempDir;
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    control_plane::{ControlPlane, Plugin},
    items,
    objects::{claim, object, owned, workload},
    process::command,
    text, until, yaml,
};

use super::{bound_claim, crd, custom};
use crate::engine::Engine;

const VALUES: &str = "
variant: enforce
keeper: {enabled: true, image: {repository: registry.test/provider}}
settings:
  cascadingDeletion: deny
  ownerKinds: [{apiVersion: db.example.com/v1, kind: Cluster, resource: clusters, namespaced: true}]";

/// No controller runs, so the owners need never have existed.
#[test]
fn the_job_saves_claims_under_its_own_account_and_fails_on_what_it_cannot_read() {
    let plane = ControlPlane::start(Plugin::On);
    let (api, objects) = (&plane.api, Engine::Kubernetes.render(&yaml(VALUES)));
    api.ensure(&[crd("Cluster", "Namespaced"), namespace("db"), namespace("old")]);
    let (keeper, policies): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|it| it["metadata"]["name"] == "owner-references-keeper");
    api.ensure(&keeper);
    let _installed = Engine::Kubernetes.install_objects(&plane, &policies);
    api.wait_for_rbac();

    let gone = |api_version: &str, kind: &str, name: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": "gone"}});
    let (living, set) = (
        api.create(&custom("Cluster", "db", "living")).ok(),
        api.create(&workload("StatefulSet", "db", "web")).ok(),
    );
    let healthy = api.create(&bound_claim("db", "healthy", &[&living])).ok();
    let kept = [
        ("pg-1", gone("db.example.com/v1", "Cluster", "pg")),
        ("data-web-0", gone("v1", "Pod", "web-0")),
    ]
    .map(|(name, owner)| api.create(&bound_claim("db", name, &[&owner])).ok());
    let mut volume = object("v1", "PersistentVolume", "", "old-data");
    volume["spec"] = yaml(
        "{accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete, csi: {driver: d.example, volumeHandle: h}}",
    );
    api.ensure(&[volume.clone(), bound_claim("old", "data", &[])]);
    api.delete(&namespace("old"), "Background").ok();

    let pod = &only(&keeper, "CronJob")["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    let (container, root) = (&pod["containers"][0], TempDir::new().unwrap());
    assert!(
        pod["securityContext"]["runAsNonRoot"] == true
            && container["securityContext"]["readOnlyRootFilesystem"] == true
    );
    unpack_image(&root);
    let words = Vec::from_iter(items(&container["command"]).iter().map(text));
    let account = text(&pod["serviceAccountName"]);
    let run = || {
        let mut job = command(root.path().join(&words[0][1..]));
        let ran = job
            .args(&words[1..])
            .env_clear()
            .env("KUBECONFIG", plane.service_account_kubeconfig("default", account))
            .output()
            .unwrap();
        (
            ran.status.code(),
            String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned(),
        )
    };
    let (code, printed) = run();
    assert!(code == Some(0) && printed.contains("3 made safe"), "{printed}");
    kept.iter().for_each(|it| assert!(api.get(it).ok()["metadata"]["ownerReferences"].is_null()));
    assert_eq!(api.get(&healthy).ok(), healthy);
    assert_eq!(api.get(&volume).ok()["spec"]["persistentVolumeReclaimPolicy"], "Retain");
    assert_ne!(
        api.get(&set).ok()["metadata"]["resourceVersion"],
        set["metadata"]["resourceVersion"]
    );

    let as_keeper = api.acting_as(&format!("system:serviceaccount:default:{account}"));
    assert_eq!(as_keeper.get(&object("v1", "Secret", "db", "key")).code, 403);
    let of_secret = api
        .create(&owned(
            claim("db", "of-secret"),
            &[reference_to(&gone("v1", "Secret", "key"), false)],
        ))
        .ok();
    until("the Job to fail", || run().0 == Some(1));
    assert_mentions(&run().1, &["cannot get its owner Secret \"key\""]);
    assert_eq!(api.get(&of_secret).ok(), of_secret);
}
