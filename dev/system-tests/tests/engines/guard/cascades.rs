//! What the garbage collector and the namespace controller may take.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    eventually,
    objects::*,
    until, yaml,
};

use super::{Cluster, LABEL, bound_claim, crd, custom, labelled, pod};

#[test]
fn a_claim_is_kept_at_any_depth_and_goes_by_name() {
    let (cluster, mut kept) = (Cluster::guarded(), Vec::new());
    for propagation in ["Background", "Foreground"] {
        let space = propagation.to_lowercase();
        let top = cluster.create(&custom("Cluster", &space, "pg"));
        let middle = cluster.create(&owned(config_map(&space, "pg"), &[reference_to(&top, true)]));
        for (name, owner) in [("near", &top), ("far", &middle)] {
            kept.push(cluster.create(&owned(claim(&space, name), &[reference_to(owner, true)])));
        }
        cluster.admin.delete(&top, propagation).ok();
    }
    kept.iter().for_each(|claim| cluster.assert_kept(claim));
    let collection =
        cluster.admin.send("DELETE", &cluster.admin.collection(&kept[0]), &Value::Null);
    assert_mentions(collection.refusal(), &["goes only by a DELETE that names it"]);
    for claim in &kept {
        cluster.admin.delete(claim, "Background").ok();
        cluster.admin.wait_until_gone(claim);
    }
}

#[test]
fn a_namespace_labelled_false_goes_with_its_claims() {
    let cluster = Cluster::guarded();
    cluster.create(&labelled(namespace("preview"), false));
    let [_, stuck] =
        ["preview", "stuck"].map(|space| cluster.create(&bound_claim(space, "data", &[])));
    cluster.run("kubectl delete --wait=false namespace preview stuck");
    cluster.admin.wait_until_gone(&namespace("preview"));
    cluster.assert_kept(&stuck);
    cluster.run(&format!("kubectl label namespace stuck {LABEL}=false"));
    cluster.admin.wait_until_gone(&namespace("stuck"));
}

#[test]
fn a_namespace_labelled_true_locks_its_claims() {
    let cluster = Cluster::guarded();
    let (admin, space) = (&cluster.admin, cluster.create(&labelled(namespace("prod"), true)));
    let claim = cluster.create(&bound_claim("prod", "data", &[]));
    assert_mentions(
        admin.delete(&claim, "Background").refusal(),
        &["locked by the label of its Namespace"],
    );
    assert_mentions(admin.delete(&space, "Orphan").refusal(), &["Namespace \"prod\" is protected"]);
    for free in [labelled(bound_claim("prod", "cache", &[]), false), config_map("prod", "settings")]
    {
        admin.delete(&cluster.create(&free), "Background").ok();
    }
}

#[test]
fn a_restored_claim_with_a_stale_owner_is_kept_before_it_is_bound() {
    let cluster = Cluster::guarded();
    let mut stale = cluster.create(&custom("Cluster", "restored", "pg"));
    stale["metadata"]["uid"] = "the-uid-in-the-dump".into();
    let restored =
        cluster.create(&owned(claim("restored", "data"), &[reference_to(&stale, false)]));
    cluster.assert_kept(&restored);

    let mut volume = object("v1", "PersistentVolume", "", "disk");
    volume["spec"] = yaml(
        "{accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: a.example, volumeHandle: disk},
        claimRef: {namespace: restored, name: data}}",
    );
    cluster.create(&volume);
    until("the binding", || cluster.admin.get(&restored).ok()["status"]["phase"] == "Bound");
}

#[test]
fn a_claim_of_a_database_and_a_pod_is_kept_when_both_go() {
    let cluster = Cluster::guarded();
    let (database, pod) =
        (cluster.create(&custom("Cluster", "db", "pg")), cluster.create(&pod("db", "pg-0")));
    let claim = cluster.create(&bound_claim("db", "data-pg-0", &[&database, &pod]));
    cluster.admin.delete(&database, "Background").ok();
    until("the collector to leave the pod as the only owner", || {
        cluster.admin.get(&claim).ok()["metadata"]["ownerReferences"]
            == json!([reference_to(&pod, false)])
    });
    cluster.admin.delete(&pod, "Background").ok();
    cluster.assert_kept(&claim);
}

#[test]
fn with_other_disposable_owners_only_a_locked_ephemeral_volume_stays() {
    let cluster = Cluster::guarded_with(
        "{disposableOwners: [{apiVersion: db.example.com/v1, kind: Cluster}]}",
    );
    cluster.create(&labelled(namespace("ci"), true));
    let run = cluster.create(&custom("Cluster", "ci", "run"));
    let workspace = cluster.create(&bound_claim("ci", "workspace", &[&run]));
    let (pod, [scratch, results]) =
        super::ordinary::with_ephemeral_volumes(&cluster, "ci", ["scratch", "results"]);
    cluster.run(&format!("kubectl label -n ci pvc job-results {LABEL}=true"));
    [run, pod].iter().for_each(|owner| drop(cluster.admin.delete(owner, "Background").ok()));
    [workspace, scratch].iter().for_each(|claim| cluster.admin.wait_until_gone(claim));
    cluster.assert_kept(&results);
}

#[test]
fn what_inherits_the_label_is_never_protected() {
    let cluster = Cluster::guarded();
    let mut service = labelled(object("v1", "Service", "shop", "web"), true);
    service["spec"] = json!({"clusterIP": "None", "selector": {"app": "web"}});
    let mut deployment = workload("Deployment", "shop", "web");
    deployment["spec"]["template"] = labelled(deployment["spec"]["template"].take(), true);
    let [service, deployment] = [service, deployment].map(|it| cluster.create(&it));
    let kinds = [
        ("discovery.k8s.io/v1", "EndpointSlice"),
        ("v1", "Endpoints"),
        ("apps/v1", "ReplicaSet"),
        ("v1", "Pod"),
    ];
    let [slice, endpoints, set, pod] = kinds.map(|(api_version, kind)| {
        let copy = eventually(kind, || {
            cluster.admin.list(api_version, kind, "shop").pop().ok_or("none yet")
        });
        assert_eq!(copy["metadata"]["labels"][LABEL], "true", "{kind}");
        copy
    });
    cluster.admin.delete(&service, "Background").refusal();
    [slice, endpoints, deployment]
        .iter()
        .for_each(|it| drop(cluster.admin.delete(it, "Background").ok()));
    [set, pod].iter().for_each(|it| cluster.admin.wait_until_gone(it));
}

#[test]
fn a_definition_goes_only_by_its_label_and_leaves_the_claims_of_its_instances() {
    let (cluster, definition) = (Cluster::guarded(), crd("Cluster", "Namespaced"));
    assert_mentions(
        cluster.admin.delete(&definition, "Orphan").refusal(),
        &["would also delete any instances"],
    );
    let database = cluster.create(&custom("Cluster", "db", "pg"));
    let claim = cluster.create(&bound_claim("db", "data", &[&database]));
    cluster.run(&format!("kubectl label crd clusters.db.example.com {LABEL}=false"));
    cluster.admin.delete(&definition, "Background").ok();
    cluster.assert_kept(&claim);
}
