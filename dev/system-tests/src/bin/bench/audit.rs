//! Time and peak memory of `ownerrefs audit` and `ownerrefs impact` on a dump of many objects.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
};

use serde_json::{Value, json};
use testkit::{
    control_plane::{ADMIN, ControlPlane, Plugin},
    objects::{blocking, claim, owned},
    process::{built, command},
};

use crate::{table, verdict};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const OBJECTS: usize = 100_000;

/// Every tenth object is a ReplicaSet, which owns the nine Pods after it. A ClusterRole owns the ReplicaSets.
fn object(index: usize) -> Value {
    let uid = |index: usize| format!("6f1d3c1e-8f0a-4b52-9c3d-{index:012}");
    let owner = index - index % 10;
    let mut object = json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet",
        "metadata": {
            "name": format!("web-{index}"), "namespace": format!("shop-{}", index / 1000), "uid": uid(index),
            "creationTimestamp": "2026-01-01T00:00:00Z", "resourceVersion": index.to_string(),
            "labels": {"app.kubernetes.io/name": "web", "pod-template-hash": "5d4f7c9b8"},
        },
    });
    if index == owner {
        object["metadata"]["ownerReferences"] = json!([blocking(RBAC, "ClusterRole", "top")]);
    } else {
        (object["apiVersion"], object["kind"]) = ("v1".into(), "Pod".into());
        object["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("web-{owner}"), "uid": uid(owner),
            "controller": true, "blockOwnerDeletion": true,
        }]);
        object["spec"] = json!({
            "nodeName": "node-1", "containers": [{"name": "web", "image": "web:1", "ports": [{"containerPort": 8080}]}],
            "volumes": [{"name": "config", "configMap": {"name": "web"}}],
        });
        object["status"] = json!({"phase": "Running"});
    }
    object
}

fn top() -> Value {
    json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "top", "uid": "top"}})
}

fn healthy() -> Vec<Value> {
    (0..OBJECTS).map(object).chain([top()]).collect()
}

fn without_owners() -> Vec<Value> {
    (0..).filter(|index| index % 10 > 0).take(OBJECTS).map(object).collect()
}

fn sharing_a_uid() -> Vec<Value> {
    let twin = |mut object: Value| {
        let metadata = &mut object["metadata"];
        (metadata["uid"], metadata["finalizers"]) = ("same".into(), json!(["foregroundDeletion"]));
        metadata["ownerReferences"] = json!([blocking("v1", "Pod", "same")]);
        metadata["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        object
    };
    (0..3000).map(object).map(twin).collect()
}

/// One PVC whose owners are all being deleted in the foreground, and the ClusterRole that owns those.
fn many_owners(count: usize) -> Vec<Value> {
    let stored = |kind: &str, name: &str, owners: Vec<Value>| {
        let metadata =
            json!({"name": name, "namespace": "shop", "uid": name, "ownerReferences": owners});
        json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
    };
    let names = || (0..count).map(|index| format!("owner-{index}"));
    let owners = names().map(|name| {
        let mut owner = stored("ConfigMap", &name, vec![blocking(RBAC, "ClusterRole", "top")]);
        owner["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
        owner["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        owner
    });
    let claim = stored(
        "PersistentVolumeClaim",
        "disk",
        names().map(|it| blocking("v1", "ConfigMap", &it)).collect(),
    );
    owners.chain([claim, top()]).collect()
}

/// Deployments in one Namespace, each the operator of a finalizer domain of its own.
fn operators(count: usize) -> Vec<Value> {
    let each = (0..count).flat_map(|index| {
        let mut carrier = testkit::objects::config_map("shop", &format!("c{index}"));
        carrier["metadata"]["finalizers"] = json!([format!("d{index}.example.com/hold")]);
        [testkit::objects::workload("Deployment", "tools", &format!("d{index}-operator")), carrier]
    });
    each.chain([testkit::cases::namespace("tools")]).collect()
}

/// `guard status` on a cluster where the owner of every tenth claim is gone.
fn status() {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(
        &[system_tests::chart::kustomize("guard"), vec![testkit::cases::namespace("shop")]]
            .concat(),
    );
    let kubeconfig = format!("--kubeconfig={}", plane.kubeconfig(ADMIN).display());
    for (indices, input) in [(0..5000, "5,000 claims"), (5000..10_000, "10,000 claims")] {
        testkit::in_parallel(4, &Vec::from_iter(indices), |index| {
            let owners =
                Vec::from_iter((index % 10 == 0).then(|| blocking("v1", "ConfigMap", "gone")));
            plane.api.create(&owned(claim("shop", &format!("data-{index}")), &owners)).ok()
        });
        time(
            "guard status",
            &kubeconfig,
            &format!("{input} | a cluster"),
            "being kept",
            [5.0, 200.0],
        );
    }
}

pub fn run() {
    table(&["command", "input", "file", "time", "peak memory"]);
    // Each command comes with a text that its output must hold.
    let on_healthy =
        [("audit", "no findings"), ("impact clusterrole/top -o json", "\"web-99999\"")];
    measure("100,000 objects", healthy(), "YAML", &on_healthy);
    measure("100,000 objects", healthy(), "JSON", &on_healthy);
    let on_faulty = [("audit -o json", "ownerMissing"), ("audit -o sarif", "ownerMissing")];
    measure("100,000 Pods whose owner is missing", without_owners(), "JSON", &on_faulty);
    measure(
        "3,000 terminating objects with one UID",
        sharing_a_uid(),
        "JSON",
        &[("audit", "terminating")],
    );
    let on_owners = [("audit", "data would be lost"), ("impact clusterrole/top", "dataLoss")];
    for (input, count) in
        [("one PVC with 3,000 owners", 3000), ("one PVC with 30,000 owners", 30_000)]
    {
        measure(input, many_owners(count), "JSON", &on_owners);
    }
    for (input, count) in [("4,000 operators", 4000), ("16,000 operators", 16_000)] {
        measure(input, operators(count), "JSON", &[("impact ns/tools", "stillNeeded")]);
    }
    status();
}

fn measure(input: &str, objects: Vec<Value>, format: &str, commands: &[(&str, &str)]) {
    let folder = tempfile::TempDir::new().unwrap();
    let dump = folder.path().join("dump");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let mut file = BufWriter::new(File::create(&dump).unwrap());
    match format {
        "YAML" => serde_saphyr::to_io_writer(&mut file, &list).unwrap(),
        _ => serde_json::to_writer_pretty(&mut file, &list).unwrap(),
    }
    file.flush().unwrap();
    let size = fs::metadata(&dump).unwrap().len() / 1_000_000;
    for (arguments, expected) in commands {
        time(
            arguments,
            &format!("--from={}", dump.display()),
            &format!("{input} | {size} MB of {format}"),
            expected,
            [10.0, 500.0],
        );
    }
}

/// Prints a row. `most` is the target in seconds and in megabytes.
fn time(arguments: &str, source: &str, input: &str, expected: &str, most: [f64; 2]) {
    let folder = tempfile::TempDir::new().unwrap();
    let [usage, printed] = ["usage", "printed"].map(|name| folder.path().join(name));
    let mut timed = command("time");
    timed.args(["--quiet", "--format=%e %M", "--output"]).arg(&usage).arg(built("ownerrefs"));
    timed.args(arguments.split(' ')).arg(source);
    let errors = timed.stdout(File::create(&printed).unwrap()).output().unwrap().stderr;
    assert!(
        fs::read_to_string(&printed).unwrap().contains(expected),
        "{}",
        String::from_utf8_lossy(&errors)
    );
    let measured = fs::read_to_string(&usage).unwrap();
    let measured: Vec<f64> =
        measured.split_whitespace().map(|number| number.parse().unwrap()).collect();
    let (seconds, megabytes) = (measured[0], measured[1] * 1024.0 / 1e6);
    println!(
        "| `{arguments}` | {input} | {seconds:.1} s{} | {megabytes:.0} MB{} |",
        verdict(seconds < most[0]),
        verdict(megabytes < most[1])
    );
}
