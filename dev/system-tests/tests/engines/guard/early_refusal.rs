//! A server refuses the deletion that would start a cascade, and the guard holds without that server.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    objects::*,
    until, yaml,
};

use super::{COLLECTOR, Cluster, LABEL, bound_claim, crd, custom, graphs, labelled};
use crate::{engine::Engine, on_each_engine};

const VALUES: &str = "
variant: enforce
policyServer: {image: policy-server}
readableKinds: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: db.example.com/v1, kind: Pooler}]
settings:
  cascadingDeletion: deny
  crdDeletion: deny
  exempt: {users: [hasty, 'system:serviceaccount:kube-system:*'], groups: ['system:serviceaccounts'], namespaces: [scratch]}
  ownerKinds: [{apiVersion: db.example.com/v1, kind: Pooler, resource: poolers, namespaced: true}]";

fn cascades_are_stopped_as_early_as_the_engine_can(engine: Engine) {
    let cluster = Cluster::start(&[
        crd("Cluster", "Namespaced"),
        crd("Pooler", "Namespaced"),
        crd("Tenant", "Cluster"),
    ]);
    let mut installed = engine.install(&cluster.plane, &yaml(VALUES));
    if engine != Engine::Kubernetes {
        each_way_on_that_a_refusal_names_works(&cluster);
        a_claim_is_followed_through_its_namespace(&cluster);
    }
    graphs::nothing_protected_is_lost_and_nothing_else_is_refused(&cluster, engine);
    installed.stop_server();
    the_guard_holds_without_a_server(&cluster);
    drop(installed);
    warn_only_tells(&cluster, engine);
}
on_each_engine!(cascades_are_stopped_as_early_as_the_engine_can);

/// A Cluster, and the last of a chain of `depth` owners that starts with the Cluster.
fn chain(cluster: &Cluster, space: &str, depth: usize) -> (Value, Value) {
    let top = cluster.create(&custom("Cluster", space, "pg"));
    let mut set = workload("StatefulSet", space, "pg");
    set["spec"]["replicas"] = 0.into();
    let links =
        [custom("Pooler", space, "pg"), config_map(space, "pg"), set].into_iter().take(depth - 1);
    let last = links.fold(top.clone(), |owner, link| {
        cluster.create(&owned(link, &[reference_to(&owner, true)]))
    });
    (top, last)
}

fn each_way_on_that_a_refusal_names_works(cluster: &Cluster) {
    let admin = &cluster.admin;
    for (space, depth, way_on, keeps_claims) in [
        ("by-label", 1, format!("label pvc pg-1 pg-2 {LABEL}=false"), false),
        ("by-namespace", 4, format!("label namespace by-namespace {LABEL}=false"), false),
        ("orphaning", 4, "delete cluster pg --cascade=orphan".into(), true),
    ] {
        let (top, last) = chain(cluster, space, depth);
        let claims =
            ["pg-1", "pg-2"].map(|name| cluster.create(&bound_claim(space, name, &[&last])));
        for propagation in ["Background", "Foreground"] {
            let refusal = "deleting Cluster \"pg\" would also delete PersistentVolumeClaims \"pg-1\" and \"pg-2\": \
                to keep them, use --cascade=orphan";
            assert_mentions(admin.delete(&top, propagation).refusal(), &[refusal]);
        }
        let refused = admin.delete(&namespace(space), "Orphan");
        assert_mentions(
            refused.refusal(),
            &["\"pg-1\" and \"pg-2\": to keep them, leave the Namespace"],
        );

        cluster.run(&format!("kubectl --namespace {space} {way_on}"));
        if keeps_claims {
            claims.iter().for_each(|claim| cluster.assert_untouched(claim));
        } else {
            admin.delete(&top, "Background").ok();
            claims.iter().for_each(|claim| admin.wait_until_gone(claim));
        }
    }
}

fn a_claim_is_followed_through_its_namespace(cluster: &Cluster) {
    let delete_tenant_of = |space: Value, owns_namespace: bool| {
        let name = testkit::text(&space["metadata"]["name"]).to_owned();
        let tenant = cluster.create(&custom("Tenant", "", &name));
        let references = Vec::from_iter(owns_namespace.then(|| reference_to(&tenant, false)));
        cluster.create(&owned(space, &references));
        cluster.create(&bound_claim(
            &name,
            "data",
            &Vec::from_iter((!owns_namespace).then_some(&tenant)),
        ));
        cluster.admin.delete(&tenant, "Background")
    };
    assert_mentions(delete_tenant_of(namespace("owned"), true).refusal(), &["\"owned/data\""]);
    assert_mentions(
        delete_tenant_of(namespace("anywhere"), false).refusal(),
        &["\"anywhere/data\""],
    );
    delete_tenant_of(namespace("scratch"), false).ok();
    delete_tenant_of(labelled(namespace("preview"), false), true).ok();
}

fn the_guard_holds_without_a_server(cluster: &Cluster) {
    let owner = cluster.create(&custom("Cluster", "outage", "pg"));
    let protected = cluster.create(&bound_claim("outage", "data", &[&owner]));
    let released = cluster.create(&labelled(bound_claim("outage", "released", &[&owner]), false));
    cluster.admin.delete(&owner, "Background").ok();
    cluster.admin.wait_until_gone(&released);
    cluster.assert_kept(&protected);
    cluster.admin.delete(&crd("Cluster", "Namespaced"), "Background").refusal();
    cluster.admin.delete(&protected, "Background").ok();

    // A webhook is never shown its engine's own namespace.
    for space in ["kubewarden", "gatekeeper-system", "kube-system"] {
        cluster.try_to_collect(&cluster.create(&bound_claim(space, "data", &[]))).refusal();
    }
}

fn warn_only_tells(cluster: &Cluster, engine: Engine) {
    let mut values = yaml(VALUES);
    json_patch::merge(&mut values, &json!({"variant": "warn"}));
    let _installed = engine.install(&cluster.plane, &values);
    let claim = cluster.create(&bound_claim("default", "warned", &[]));
    let reply = cluster.admin.acting_as(COLLECTOR).delete(&claim, "Background");
    assert_mentions(
        &reply.into_result().unwrap().warnings.concat(),
        &["PersistentVolumeClaim \"warned\" is protected"],
    );
    let logged = r#"/warned":"PersistentVolumeClaim \"warned\" is protected"#;
    until("the annotation", || {
        std::fs::read_to_string(cluster.plane.file("audit.log")).unwrap().contains(logged)
    });
}
