//! Reaching a cluster as kubectl does, and with few rights.

use std::fs;

use serde_json::Value;
use testkit::{
    assert_mentions,
    cases::namespace,
    control_plane::{ADMIN, ControlPlane, GUEST, Plugin},
    items,
    objects::*,
    process::free_port,
    text,
};

use super::{on, stored};
use crate::{Scratch, each, outcome};

#[test]
fn a_cluster_is_reached_as_kubectl_reaches_it() {
    let (plane, scratch) = (ControlPlane::start(Plugin::Off), Scratch::new());
    let stray =
        |namespace| owned(config_map(namespace, "stray"), &[blocking("v1", "ConfigMap", "gone")]);
    plane.api.ensure(&[namespace("shop"), stray("shop"), stray("default")]);
    plane.api.grant(GUEST, Some("shop"), &[rule("", "configmaps", &["get", "list"])]);
    for (user, namespace) in [(ADMIN, "default"), (GUEST, "shop")] {
        let mut config: Value =
            serde_json::from_slice(&fs::read(plane.kubeconfig(user)).unwrap()).unwrap();
        config["contexts"][0]["context"]["namespace"] = namespace.into();
        scratch.write(user, config.to_string());
    }
    let run = |user: &str, arguments: &str| {
        let mut command = scratch.command(arguments);
        command.env("KUBECONFIG", format!("missing:{user}")).env("NO_PROXY", "127.0.0.0/8");
        outcome(command.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", free_port())))
    };
    let namespaces = |user, flags: &str| {
        each(&run(user, &format!("audit -o json {flags}")).json(), "/object/namespace")
    };
    assert_eq!(namespaces(ADMIN, ""), ["default", "shop"]);
    assert_eq!(namespaces(ADMIN, "-n shop"), ["shop"]);
    assert_eq!(namespaces(ADMIN, "-n shop -A"), ["default", "shop"]);
    assert_eq!(namespaces(ADMIN, "cm/stray"), ["default"]);
    assert_eq!(namespaces(GUEST, ""), ["shop"]);

    let notes = run(GUEST, "audit").stderr;
    assert_mentions(&notes, &["from namespace \"shop\" alone", " more\n"]);
    assert!(notes.len() < 400, "{notes}");
    assert!(items(&run(GUEST, "audit -o json").json()["unlisted"]).contains(&"secrets".into()));
    plane.api.create(&config_map("shop", "sound")).ok();
    assert_eq!(run(GUEST, "audit cm/sound").stdout, "no findings in what could be read\n");
    let partial = run(GUEST, "impact cm/stray");
    assert!(
        partial.code == 1 && partial.stdout.starts_with("incomplete: not allowed to list"),
        "{}",
        partial.stdout
    );

    for (user, arguments, cause) in [
        (GUEST, "audit -A", "nothing could be listed"),
        (ADMIN, "audit -n shpo", "namespace \"shpo\" does not exist"),
        (
            ADMIN,
            "impact deploy/web -n shop",
            "deployments.apps \"web\" in namespace \"shop\" does not exist",
        ),
        (ADMIN, "audit widget/web", "no resource type \"widget\""),
        ("none", "audit", "cannot load a kubeconfig"),
    ] {
        let failed = run(user, arguments);
        assert_mentions(&failed.stderr, &[cause]);
        assert_eq!(failed.code, 2);
    }
    assert_eq!(on(&[stray("shop")], "audit -n shpo").code, 2);
    files_know_every_short_name(&plane);
}

fn files_know_every_short_name(plane: &ControlPlane) {
    let groups = plane.api.get_path("/apis").ok();
    let paths = items(&groups["groups"])
        .iter()
        .map(|it| format!("/apis/{}", text(&it["preferredVersion"]["groupVersion"])));
    for list in paths.chain(["/api/v1".into()]).map(|path| plane.api.get_path(&path).ok()) {
        for resource in items(&list["resources"]) {
            for short in items(&resource["shortNames"]) {
                let failed =
                    on(&[stored("v1", "Secret", "a/b", "")], &format!("impact {}/x", text(short)));
                assert_mentions(
                    &failed.stderr,
                    &[format!("do not hold {}", text(&resource["name"]))],
                );
            }
        }
    }
}
