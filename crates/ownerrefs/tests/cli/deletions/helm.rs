//! `impact -f` against a real `helm uninstall`.

use std::collections::BTreeSet;

use serde_json::Value;
use testkit::{
    cases::{definition, namespace, reference_to},
    eventually, items,
    objects::*,
    process::output,
    text, until, yaml,
};

use super::OnCall;
use crate::each;

const KINDS: [(&str, &str); 7] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("v1", "Pod"),
    ("v1", "PersistentVolumeClaim"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
];

#[test]
fn an_uninstall_deletes_exactly_what_was_previewed() {
    let mut cluster = OnCall::without_controllers(&[namespace("tools"), namespace("barn")]);
    let api = cluster.plane.api.clone();
    let mut kept = config_map("", "kept");
    kept["metadata"]["annotations"] = yaml("helm.sh/resource-policy: keep");
    let crd = definition(&yaml("{group: farm.example, kind: Silo, plural: silos}"));
    cluster.scratch.write("chart/Chart.yaml", "{apiVersion: v2, name: silo, version: 1.0.0}");
    let templates =
        [crd, workload("Deployment", "", "silo-operator"), config_map("", "settings"), kept];
    cluster.scratch.write_objects("chart/templates/all.yaml", &templates);
    output(&mut cluster.shell("helm install silo ./chart -n tools"));

    let silo = api.create(&object("farm.example/v1", "Silo", "barn", "grain")).ok();
    let [owner, other] = [silo.clone(), api.create(&config_map("barn", "other")).ok()]
        .map(|it| reference_to(&it, true));
    api.ensure(&[
        owned(claim("barn", "grain-disk"), std::slice::from_ref(&owner)),
        owned(config_map("barn", "shared"), &[owner, other]),
    ]);
    // A running garbage collector takes 30 seconds to learn of a new kind.
    cluster.plane.start_controllers();
    until("the operator's pod", || !api.list("v1", "Pod", "tools").is_empty());
    let identity = |kind: &Value, name: &Value| format!("{} {}", text(kind), text(name));
    let stored = || {
        let lists = KINDS
            .iter()
            .flat_map(|(version, kind)| ["tools", "barn"].map(|it| api.list(version, kind, it)));
        let objects = lists.flatten().chain(api.get(&silo).into_result().map(|it| it.body));
        // Helm's own record of the release is in no manifest.
        let objects = objects.filter(|it| it["metadata"]["labels"]["owner"] != "helm");
        objects.map(|it| identity(&it["kind"], &it["metadata"]["name"])).collect::<BTreeSet<_>>()
    };
    let before = stored();

    let preview = format!(
        "helm get manifest silo -n tools | '{}' impact -f - -n tools --deleted-by helm -o json",
        env!("CARGO_BIN_EXE_ownerrefs")
    );
    let report = crate::outcome(&mut cluster.shell(&preview)).json();
    let foreseen: BTreeSet<_> =
        items(&report["deleted"]).iter().map(|it| identity(&it["kind"], &it["name"])).collect();
    assert_eq!((foreseen.len(), each(&report, "/rule")), (7, vec!["dataLoss".into()]), "{report}");

    output(&mut cluster.shell("helm uninstall silo -n tools"));
    eventually("the uninstall to do as foreseen", || {
        let gone = &before - &stored();
        if gone == foreseen { Ok(()) } else { Err(gone) }
    });
}
