//! Time and peak memory of `ownerrefs audit` on a dump of many objects.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
};

use serde_json::{Value, json};
use testkit::process::{built, command, output};

use crate::{table, verdict};

/// Every tenth object is a ReplicaSet, which owns the nine Pods after it.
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
    if index != owner {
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

pub fn run() {
    let folder = tempfile::TempDir::new().unwrap();
    let usage = folder.path().join("usage");
    table(&["one `List` in", "objects", "file", "time", "peak memory"]);
    for format in ["YAML", "JSON"] {
        for count in [10_000, 100_000] {
            let path = folder.path().join("dump");
            let list = json!({"apiVersion": "v1", "kind": "List", "items": (0..count).map(object).collect::<Vec<_>>()});
            let mut file = BufWriter::new(File::create(&path).unwrap());
            match format {
                "YAML" => serde_saphyr::to_io_writer(&mut file, &list).unwrap(),
                _ => serde_json::to_writer_pretty(&mut file, &list).unwrap(),
            }
            file.flush().unwrap();
            let mut timed = command("time");
            timed
                .args(["--format=%e %M", "--output"])
                .arg(&usage)
                .arg(built("ownerrefs"))
                .args(["audit", "--from"])
                .arg(&path);
            assert_eq!(output(&mut timed), "no findings\n");
            let measured: Vec<f64> = fs::read_to_string(&usage)
                .unwrap()
                .split_whitespace()
                .map(|number| number.parse().unwrap())
                .collect();
            let (seconds, megabytes) = (measured[0], measured[1] * 1024.0 / 1e6);
            let size = fs::metadata(&path).unwrap().len() / 1_000_000;
            println!(
                "| {format} | {count} | {size} MB | {seconds:.2} s{} | {megabytes:.0} MB{} |",
                verdict(seconds < 10.0),
                verdict(megabytes < 500.0)
            );
        }
    }
}
