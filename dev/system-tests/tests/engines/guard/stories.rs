//! The ways in which people lose a volume, and the deletions that must go on.

use std::fs;

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    control_plane::{ADMIN, ControlPlane},
    eventually,
    objects::*,
    process::{command, output},
    until, yaml,
};

use super::{Guarded, LABEL, VALUES, bound_claim, crd, labelled};
use crate::engine::Engine;

fn run(plane: &ControlPlane, program: &str, arguments: &str) {
    let mut command = command(program);
    command.args(arguments.split(' ')).current_dir(plane.file(""));
    output(command.env("KUBECONFIG", plane.kubeconfig(ADMIN)).env("KUBECACHEDIR", "cache"));
}

/// A chart whose uninstallation drops the CRD of the kind Queue.
pub fn install_chart(plane: &ControlPlane) {
    fs::create_dir_all(plane.file("queues/templates")).unwrap();
    fs::write(plane.file("queues/Chart.yaml"), "{apiVersion: v2, name: queues, version: 1.0.0}")
        .unwrap();
    let definition = labelled(crd("Queue"), false).to_string();
    fs::write(plane.file("queues/templates/crd.yaml"), definition).unwrap();
    run(plane, "helm", "install queues ./queues");
}

fn custom(kind: &str, namespace: &str, name: &str) -> Value {
    object("db.example.com/v1", kind, namespace, name)
}

/// A Cluster, and the last of a chain of `depth` owners that starts with it.
fn chain(cluster: &Guarded, space: &str, depth: usize) -> (Value, Value) {
    let top = cluster.create(&custom("Cluster", space, "pg"));
    let mut set = workload("StatefulSet", space, "pg");
    set["spec"]["replicas"] = 0.into();
    let links = [config_map(space, "pg"), set].into_iter().take(depth - 1);
    let last = links.fold(top.clone(), |owner, link| {
        cluster.create(&owned(link, &[reference_to(&owner, true)]))
    });
    (top, last)
}

pub fn the_top_of_a_cascade_is_refused(cluster: &Guarded) {
    let (admin, kubectl) =
        (&cluster.admin, |arguments: &str| run(&cluster.plane, "kubectl", arguments));
    let marked = admin.create(&labelled(namespace("marked"), true)).ok();
    assert_mentions(
        admin.delete(&marked, "Orphan").refusal(),
        &["Namespace \"marked\" is protected"],
    );
    kubectl(&format!("label --overwrite namespace marked {LABEL}=false"));
    admin.delete(&marked, "Background").ok();
    if cluster.engine == Engine::Kubernetes {
        return;
    }

    // The dependents of a cluster-scoped owner can be in any namespace.
    let role = admin.create(&object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "top")).ok();
    cluster.create(&bound_claim("anywhere", "data", &[&role]));
    assert_mentions(admin.delete(&role, "Background").refusal(), &["\"anywhere/data\""]);

    let ways_on = [
        ("by-name", 1, "delete pvc pg-1 pg-2 --wait=false".into(), false),
        ("by-label", 3, format!("label pvc pg-1 pg-2 {LABEL}=false"), false),
        ("orphaning", 3, "delete cluster pg --cascade=orphan".into(), true),
    ];
    for (space, depth, way_on, keeps_claims) in ways_on {
        let (top, last) = chain(cluster, space, depth);
        let claims =
            ["pg-1", "pg-2"].map(|name| cluster.create(&bound_claim(space, name, &[&last])));
        for propagation in ["Background", "Foreground"] {
            let refusal = "deleting Cluster \"pg\" would also delete PersistentVolumeClaims \"pg-1\" and \"pg-2\": delete \
                them by name first, keep them with --cascade=orphan, or label them owner-references-policy/protect=false";
            assert_mentions(admin.delete(&top, propagation).refusal(), &[refusal]);
        }
        let refused = admin.delete(&namespace(space), "Orphan");
        assert_mentions(
            refused.refusal(),
            &["\"pg-1\" and \"pg-2\": delete them by name first, or label"],
        );

        kubectl(&format!("--namespace {space} {way_on}"));
        if keeps_claims {
            claims.iter().for_each(|claim| cluster.assert_untouched(claim));
        } else {
            admin.delete(&top, "Background").ok();
            claims.iter().for_each(|claim| admin.wait_until_gone(claim));
        }
    }
}

pub fn the_bottom_of_a_cascade_is_refused(cluster: &Guarded) {
    let (admin, hasty, mut kept) = (&cluster.admin, &cluster.hasty, Vec::new());
    for (propagation, depth) in
        [("Background", 1), ("Foreground", 1), ("Background", 3), ("Foreground", 3)]
    {
        let space = format!("{propagation}-{depth}").to_lowercase();
        let (top, last) = chain(cluster, &space, depth);
        let mut claim = bound_claim(&space, "data", &[&last]);
        claim["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = true.into();
        kept.push(cluster.create(&claim));
        hasty.delete(&top, propagation).ok();
    }

    kept.push(cluster.create(&bound_claim("doomed", "data", &[])));
    hasty.delete(&namespace("doomed"), "Background").ok();

    let (mut stale, _) = chain(cluster, "restored", 1);
    stale["metadata"]["uid"] = "the-uid-in-the-dump".into();
    kept.push(cluster.create(&bound_claim("restored", "data", &[&stale])));
    let secret = owned(object("v1", "Secret", "restored", "keys"), &[reference_to(&stale, false)]);
    kept.push(cluster.create(&labelled(secret, true)));

    let queue = cluster.create(&custom("Queue", "uninstalled", "jobs"));
    kept.push(cluster.create(&bound_claim("uninstalled", "data", &[&queue])));
    run(&cluster.plane, "helm", "uninstall queues");

    kept.iter().for_each(|object| cluster.assert_kept(object));
    let collection = admin.collection(&kept[0]);
    assert_mentions(
        admin.send("DELETE", &collection, &Value::Null).refusal(),
        &["a DELETE that names it"],
    );
    for object in &kept {
        admin.delete(object, "Background").ok();
    }
    kept.iter().for_each(|object| admin.wait_until_gone(object));
}

pub fn a_definition_goes_only_once_it_is_released(cluster: &Guarded) {
    let admin = &cluster.admin;
    let pooler = cluster.create(&custom("Pooler", "dropped", "pg"));
    let claim = cluster.create(&bound_claim("dropped", "data", &[&pooler]));
    let refused = admin.delete(&crd("Pooler"), "Orphan");
    assert_mentions(
        refused.refusal(),
        &["would also delete any instances", &format!("{LABEL}=false")],
    );
    run(&cluster.plane, "kubectl", &format!("label crd poolers.db.example.com {LABEL}=false"));
    admin.delete(&crd("Pooler"), "Background").ok();
    cluster.assert_kept(&claim);

    // A server may list this kind.
    if cluster.engine != Engine::Kubernetes {
        let backup = cluster.create(&custom("Backup", "dropped", "nightly"));
        assert_mentions(admin.delete(&crd("Backup"), "Background").refusal(), &["its instance:"]);
        admin.delete(&backup, "Background").ok();
        admin.delete(&crd("Backup"), "Background").ok();
    }
}

pub fn routine_deletions_go_through(cluster: &Guarded) {
    let admin = &cluster.admin;
    let mut pod = object("v1", "Pod", "routine", "job");
    let volume = json!({"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", "")["spec"]}}});
    pod["spec"] = json!({"containers": [{"name": "c", "image": "i"}], "volumes": [volume]});
    let mut set = stateful_set("routine", "web", &[]);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] =
        json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
    let [pod, set] = [pod, set].map(|object| cluster.create(&object));
    let mut gone = Vec::from(["job-tmp", "data-web-0"].map(|name| {
        let bind = json!({"spec": {"volumeName": name}});
        eventually("a controller's claim", || {
            admin.patch(&claim("routine", name), "", &bind).into_result()
        })
        .body
    }));
    until("the StatefulSet's pod", || !pods_of(admin, "routine", "web").is_empty());
    admin.delete(&pod, "Background").ok();
    admin.patch(&set, "scale", &json!({"spec": {"replicas": 0}})).ok();

    for space in ["routine", "scratch"] {
        let owner = cluster.create(&config_map(space, "owner"));
        gone.push(cluster.create(&owned(claim(space, "pending"), &[reference_to(&owner, true)])));
        let claim = bound_claim(space, "released", &[&owner]);
        gone.push(cluster.create(&if space == "scratch" { claim } else { labelled(claim, false) }));
        assert_eq!(admin.delete(&owner, "Foreground").into_result().unwrap().warnings, [""; 0]);
    }
    gone.iter().for_each(|claim| admin.wait_until_gone(claim));
}

pub fn the_guard_holds_without_its_server(cluster: &mut Guarded) {
    let owner = cluster.create(&config_map("outage", "owner"));
    let protected = cluster.create(&bound_claim("outage", "data", &[&owner]));
    let mut pod = owned(object("v1", "Pod", "outage", "pod"), &[reference_to(&owner, false)]);
    pod["spec"] = json!({"containers": [{"name": "c", "image": "i"}]});
    let others = [pod, labelled(bound_claim("outage", "released", &[&owner]), false)]
        .map(|it| cluster.create(&it));
    cluster.installed.stop_server();

    let admin = &cluster.admin;
    admin.delete(&owner, "Background").ok();
    others.iter().for_each(|object| admin.wait_until_gone(object));
    let collector = admin.acting_as("system:serviceaccount:kube-system:generic-garbage-collector");
    assert!(!collector.delete(&protected, "Background").is_ok());
    assert!(!admin.delete(&crd("Cluster"), "Background").is_ok());
    cluster.assert_untouched(&protected);
    admin.delete(&protected, "Background").ok();
}

pub fn warn_only_tells(cluster: Guarded) {
    let Guarded { engine, admin, installed, plane, .. } = cluster;
    drop(installed);
    let mut values = yaml(VALUES);
    values["variant"] = "warn".into();
    let _installed = engine.install(&plane, &values);
    let claim = admin.create(&bound_claim("default", "warned", &[])).ok();
    let collector = admin.acting_as("system:serviceaccount:kube-system:namespace-controller");
    let warnings = collector.delete(&claim, "Background").into_result().unwrap().warnings;
    assert_mentions(&warnings.concat(), &["PersistentVolumeClaim \"warned\" is protected"]);
    // Gatekeeper passes on no audit annotation.
    if engine != Engine::Gatekeeper {
        let logged = r#"/warned":"PersistentVolumeClaim \"warned\" is protected"#;
        until("the annotation", || {
            fs::read_to_string(plane.file("audit.log")).unwrap().contains(logged)
        });
    }
}
