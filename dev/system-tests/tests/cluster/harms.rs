//! Each harm happens without its rule, and does not with the rule on `deny`.
//! The harm of `claimTemplates` is in `stories`.

use serde_json::{Value, json};
use system_tests::{chart::render, installation::Installation};
use testkit::{
    api::{Api, Reply},
    assert_mentions,
    cases::reference_to,
    control_plane::{ControlPlane, Plugin},
    objects::*,
    until,
};

const HOLD: &str = "example.com/hold";

/// What someone without the rights tries in one namespace.
struct Attempts {
    space: &'static str,
    replies: Vec<(Reply, &'static [&'static str])>,
}

/// The controllers start only afterwards, so that no attempt races the collector.
fn attempt(admin: &Api, space: &'static str) -> Attempts {
    let user = tenant(admin, space, &[rule("", "*", &["create", "patch"])]);
    let make = |name: &str, references: &[Value]| {
        admin.create(&owned(config_map(space, name), references)).ok()
    };
    let mut replies: Vec<(Reply, &[&str])> = Vec::new();

    let waiting = make("block-owner", &[]);
    let mut blocker = owned(config_map(space, "blocker"), &[reference_to(&waiting, true)]);
    blocker["metadata"]["finalizers"] = json!([HOLD]);
    replies.push((user.create(&blocker), &["configmaps/finalizers"]));
    admin.delete(&waiting, "Foreground").ok();

    let gone = json!({"apiVersion": "v1", "kind": "Service", "name": "gone", "uid": "gone"});
    replies.push((
        user.patch(&make("victim", &[]), "", &set_references(&[gone])),
        &["verbs: [delete]"],
    ));

    let secret = admin.create(&object("v1", "Secret", space, "owner")).ok();
    let mut stale = reference_to(&secret, false);
    stale["uid"] = "stale".into();
    replies.push((
        user.create(&owned(config_map(space, "stale"), &[stale])),
        &["will be deleted", "another UID"],
    ));
    let node = owned(object("v1", "Node", "", space), &[reference_to(&secret, false)]);
    replies.push((admin.create(&node), &["will never be collected", "is namespaced"]));
    admin.delete(&secret, "Background").ok();
    let own = make("own", &[]);
    replies.push((
        admin.patch(&own, "", &set_references(&[reference_to(&own, true)])),
        &["will never be collected", "itself"],
    ));
    admin.delete(&own, "Foreground").ok();

    let namesake = make("namesake", &[]);
    let mut as_a_secret = reference_to(&namesake, false);
    as_a_secret["kind"] = "Secret".into();
    replies.push((
        admin.patch(&namesake, "", &set_references(&[as_a_secret])),
        &["will be deleted", "holds its own UID"],
    ));

    let parent = make("parent", &[]);
    make("orphan", &[reference_to(&parent, false)]);
    admin.delete(&parent, "Orphan").ok();
    replies.push((
        user.patch(&parent, "", &set_finalizers(&[])),
        &["\"orphan\"", "dependents would be deleted", "configmaps/finalizers"],
    ));

    let first = make("goes-first", &[]);
    admin.patch(&make("slow", &[reference_to(&first, true)]), "", &set_finalizers(&[HOLD])).ok();
    admin.delete(&first, "Foreground").ok();
    replies.push((
        user.patch(&first, "", &set_finalizers(&[])),
        &["\"foregroundDeletion\"", "before its dependents"],
    ));

    let disk = admin.create(&claim(space, "disk")).ok();
    pod_on_claim(admin, space, "running", "disk");
    admin
        .patch(
            &pod_on_claim(admin, space, "done", "disk"),
            "status",
            &json!({"status": {"phase": "Succeeded"}}),
        )
        .ok();
    admin.delete(&disk, "Background").ok();
    replies.push((
        admin.patch(&disk, "", &set_finalizers(&[])),
        &["pods \"done\" (finished, but not yet deleted), \"running\""],
    ));
    Attempts { space, replies }
}

#[test]
fn each_rule_prevents_its_harm() {
    let mut plane = ControlPlane::start(Plugin::Off);
    let without = attempt(&plane.api, "without");
    let mut settings = every_rule_on_deny();
    settings["verifyOwners"] = json!([{"apiVersion": "v1", "kind": "Secret"}]);
    let _installed = Installation::new(&plane, &render("enforce", settings));
    let with = attempt(&plane.api, "with");
    for ((admitted, _), (refused, mentions)) in without.replies.iter().zip(&with.replies) {
        assert!(admitted.is_ok(), "{admitted:?}");
        assert_mentions(refused.refusal(), mentions);
    }

    plane.start_controllers();
    let (api, without, with) = (&plane.api, without.space, with.space);
    for (space, name) in [
        (without, "victim"),
        (without, "stale"),
        (without, "namesake"),
        (without, "orphan"),
        (with, "block-owner"),
        (with, "own"),
        (with, "parent"),
    ] {
        api.wait_until_gone(&config_map(space, name));
    }
    for name in ["blocker", "slow"] {
        until("the collector to reach the dependent", || {
            api.get(&config_map(without, name)).ok()["metadata"]["deletionTimestamp"].is_string()
        });
    }
    let exists = |object: Value| api.get(&object).is_ok();
    for (name, exists_without, exists_with) in [
        ("block-owner", true, false),
        ("victim", false, true),
        ("own", true, false),
        ("orphan", false, true),
        ("goes-first", false, true),
    ] {
        assert_eq!(
            (exists(config_map(without, name)), exists(config_map(with, name))),
            (exists_without, exists_with),
            "{name}"
        );
    }
    assert_eq!([without, with].map(|space| exists(object("v1", "Node", "", space))), [true, false]);
    assert_eq!([without, with].map(|space| exists(claim(space, "disk"))), [false, true]);
}
