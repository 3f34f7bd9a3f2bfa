//! The deletions that must go on under the guard.

use serde_json::{Value, json};
use testkit::{cases::namespace, eventually, objects::*, until};

use super::{Cluster, bound_claim, labelled, pod};

/// The pod `job`, and the claims that Kubernetes makes for its ephemeral `volumes`.
pub fn with_ephemeral_volumes<const N: usize>(
    cluster: &Cluster,
    space: &str,
    volumes: [&str; N],
) -> (Value, [Value; N]) {
    let (mut pod, template) =
        (pod(space, "job"), json!({"volumeClaimTemplate": {"spec": claim("", "")["spec"]}}));
    pod["spec"]["volumes"] =
        volumes.iter().map(|name| json!({"name": name, "ephemeral": template})).collect();
    (cluster.create(&pod), volumes.map(|name| bind(cluster, space, &format!("job-{name}"))))
}

fn bind(cluster: &Cluster, space: &str, name: &str) -> Value {
    let patch = json!({"spec": {"volumeName": name}});
    eventually("a controller's claim", || {
        cluster.admin.patch(&claim(space, name), "", &patch).into_result()
    })
    .body
}

#[test]
fn an_ephemeral_volume_goes_with_its_pod() {
    let cluster = Cluster::guarded();
    let (pod, [claim]) = with_ephemeral_volumes(&cluster, "default", ["tmp"]);
    cluster.admin.delete(&pod, "Background").ok();
    cluster.admin.wait_until_gone(&claim);
}

#[test]
fn a_scale_down_takes_the_replicas_claim() {
    let (cluster, mut set) = (Cluster::guarded(), stateful_set("default", "web", &[]));
    set["spec"]["persistentVolumeClaimRetentionPolicy"] =
        json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
    cluster.create(&set);
    let claim = bind(&cluster, "default", "data-web-0");
    until("the StatefulSet's pod", || !pods_of(&cluster.admin, "default", "web").is_empty());
    cluster.run("kubectl scale statefulset web --replicas=0");
    cluster.admin.wait_until_gone(&claim);
}

#[test]
fn a_node_is_drained_in_a_locked_namespace() {
    let cluster = Cluster::guarded();
    cluster.create(&labelled(namespace("prod"), true));
    let claim = cluster.create(&bound_claim("prod", "data", &[]));
    let pod = pod_on_claim(&cluster.admin, "prod", "db", "data");
    cluster.admin.patch(&pod, "", &labelled(json!({}), true)).ok();
    cluster.run("kubectl drain node --force --timeout=120s");
    assert_eq!(cluster.admin.get(&pod).code, 404);
    cluster.assert_untouched(&claim);
}

#[test]
fn an_unlabelled_claim_goes_by_name() {
    let cluster = Cluster::guarded();
    let claim = cluster.create(&bound_claim("default", "data", &[]));
    cluster.run("kubectl delete pvc data");
    assert_eq!(cluster.admin.get(&claim).code, 404);
}
