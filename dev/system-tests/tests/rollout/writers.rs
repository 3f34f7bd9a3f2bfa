//! Who wrote a stored reference, and what `--live` says when it cannot tell.

use testkit::{
    assert_mentions,
    control_plane::{GUEST, Plugin},
    items,
    objects::{rule, stateful_set},
    until,
};

use crate::{Farm, grants, reconciles, writes_at};

#[test]
fn field_managers_tell_operators_with_the_same_rules_apart() {
    let mut farm = Farm::start(Plugin::Off, &writes_at("Metadata"));
    farm.plane.start_controllers();
    let [_, second] = ["first-herder", "second-herder"]
        .map(|name| farm.operator(name, &[], &reconciles("herds")));
    let create = |name: &str, manager: &str| {
        let service = farm.service(name, "Herd", "busy");
        second
            .send(
                "POST",
                &format!("{}?fieldManager={manager}", second.collection(&service)),
                &service,
            )
            .ok();
    };
    let likely = || grants(&farm.report("ownerrefs lint --live"));

    // An idle operator shows nothing, and that is said.
    let idle = farm.report("ownerrefs lint --live --likelihood possible");
    assert!(items(&idle["findings"]).is_empty(), "{idle:#}");
    assert_mentions(
        &idle["notes"].to_string(),
        &["holds nothing to test that by", "first-herder (herds)"],
    );

    create("anonymous", "manager");
    let possible = farm.report("ownerrefs lint --live --likelihood possible");
    assert_eq!((likely().len(), grants(&possible).len()), (0, 2));
    create("signed", "second-herder");
    assert_eq!(likely(), ["second-herder * herds/finalizers update"]);

    farm.plane.api.create(&stateful_set("busy", "db", &[farm.reference("Silo", "busy")])).ok();
    until("a PVC", || !farm.plane.api.list("v1", "PersistentVolumeClaim", "busy").is_empty());
    assert_eq!(likely()[1..], ["statefulset-controller * silos/finalizers update"]);

    let as_guest = || {
        farm.shell(&format!(
            "ownerrefs lint --live --kubeconfig {}",
            farm.plane.kubeconfig(GUEST).display()
        ))
    };
    let refused = as_guest();
    assert_eq!(refused.status.code(), Some(2));
    assert_mentions(
        &String::from_utf8_lossy(&refused.stderr),
        &["--live needs to list clusterroles"],
    );
    farm.plane.api.grant(GUEST, None, &[rule("rbac.authorization.k8s.io", "*", &["list"])]);
    let blind = as_guest();
    assert_eq!(blind.status.code(), Some(2));
    assert_mentions(&String::from_utf8_lossy(&blind.stderr), &["nothing but RBAC"]);
    farm.plane.api.grant(GUEST, None, &[rule("", "services", &["list"])]);
    assert_mentions(&String::from_utf8_lossy(&as_guest().stderr), &["not allowed to list"]);
}
