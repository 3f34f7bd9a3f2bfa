//! Tools send a DELETE that names the object, although nobody meant to lose it. The label `true` refuses each.

use serde_json::{Value, json};
use testkit::{assert_mentions, objects::config_map};

use super::{Cluster, LABEL, bound_claim, crd, custom, labelled};

fn locked(name: &str) -> Value {
    let mut claim = labelled(bound_claim("default", name, &[]), true);
    claim["metadata"]["labels"]["app"] = "db".into();
    claim
}

/// Installs a locked claim by `install`, and runs `accident` with `later` in the manifests.
fn assert_locked(install: &str, later: &[Value], accident: &str) -> Cluster {
    let cluster = Cluster::guarded();
    cluster.write_chart(&[locked("data")]);
    cluster.run(install);
    let before = cluster.admin.get(&locked("data")).ok();
    cluster.write_chart(later);
    let (_, printed) = cluster.attempt(accident);
    cluster.assert_untouched(&before);
    assert_eq!(cluster.admin.get(&before).ok()["metadata"]["uid"], before["metadata"]["uid"]);
    let log = std::fs::read_to_string(cluster.plane.file("audit.log")).unwrap();
    let refusal = "is protected, and locked by its label: to keep it, annotate its manifest with helm.sh/resource-policy: keep";
    let is_refusal =
        |event: &&str| event.contains("persistentvolumeclaims/data") && event.contains(refusal);
    assert_mentions(log.lines().find(is_refusal).unwrap_or(&printed), &[refusal, "docs/guard.md"]);
    cluster
}

const HELM: &str = "helm install app ./app";
const KUBECTL: &str = "kubectl apply -f app/templates";

#[test]
fn helm_uninstall() {
    assert_locked(HELM, &[], "helm uninstall app");
}

#[test]
fn a_helm_upgrade_that_renames_the_claim() {
    assert_locked(HELM, &[locked("renamed")], "helm upgrade app ./app");
}

#[test]
fn kubectl_delete_by_file() {
    assert_locked(KUBECTL, &[locked("data")], "kubectl delete --wait=false -f app/templates");
}

#[test]
fn kubectl_delete_by_label() {
    assert_locked(KUBECTL, &[], "kubectl delete --wait=false pvc -l app=db");
}

#[test]
fn kubectl_delete_all_until_the_label_changes() {
    let cluster = assert_locked(KUBECTL, &[], "kubectl delete --wait=false pvc --all");
    cluster.run(&format!(
        "kubectl label --overwrite pvc data {LABEL}=false; kubectl delete pvc --all"
    ));
    assert_eq!(cluster.admin.get(&locked("data")).code, 404);
}

#[test]
fn kubectl_apply_with_prune() {
    assert_locked(
        KUBECTL,
        &[locked("renamed")],
        "kubectl apply --prune -l app=db -f app/templates",
    );
}

#[test]
fn kubectl_apply_with_force() {
    let mut changed = locked("data");
    changed["spec"]["accessModes"] = json!(["ReadWriteMany"]);
    assert_locked(KUBECTL, &[changed], "kubectl apply --force -f app/templates");
}

#[test]
fn a_helm_upgrade_that_drops_a_crd_is_told_how_to_keep_the_instances() {
    let (cluster, other) = (Cluster::guarded(), config_map("default", "other"));
    let mut definition = crd("Queue", "Namespaced");
    cluster.write_chart(&[definition.clone()]);
    cluster.run(HELM);
    let queue = cluster.create(&custom("Queue", "default", "jobs"));
    cluster.write_chart(std::slice::from_ref(&other));
    let (_, printed) = cluster.attempt("helm upgrade app ./app --debug");
    let [keep, release] =
        ["helm.sh/resource-policy: keep", &format!("{LABEL}=false")].map(|way| printed.find(way));
    assert!(keep.is_some() && keep < release, "{printed}");

    definition["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    for objects in [definition, other] {
        cluster.write_chart(&[objects]);
        cluster.run("helm upgrade app ./app");
    }
    cluster.assert_untouched(&queue);
}
