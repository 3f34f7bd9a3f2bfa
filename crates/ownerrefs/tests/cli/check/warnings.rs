//! The writes that the policy admits, and that the API server or the garbage collector then undoes.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    control_plane::{ADMIN, ControlPlane, GUEST, Plugin},
    objects::{config_map, object, owned, rule, set_finalizers},
    text, until,
};

use super::{assert_replays, example};
use crate::{Scratch, each};

const AS_OPERATOR: &str = "--as system:serviceaccount:barn:op";

fn with(mut value: Value, key: &str, field: impl Into<Value>) -> Value {
    value[key] = field.into();
    value
}

fn stored(mut object: Value, uid: &str) -> Value {
    object["metadata"]["uid"] = uid.into();
    object
}

/// The report on a write that must be admitted.
#[track_caller]
fn admitted(scratch: &Scratch, arguments: &str) -> Value {
    let checked = scratch.run(&format!("check new.yaml {arguments} -o json"));
    let report = checked.json();
    assert_eq!((checked.code, &report["allowed"]), (0, &json!(true)), "{report:#}");
    assert!(each(&report, "/level").iter().all(|level| level == "warning"), "{report:#}");
    report
}

#[test]
fn a_second_controller_is_no_bare_admission() {
    // Changing an object's references takes `delete`, which this operator has.
    let report = admitted(
        &example("second-controller"),
        &format!("--old old.yaml --from cluster.yaml {AS_OPERATOR}"),
    );
    assert_eq!(each(&report, "/rule"), ["secondController"]);
    assert_mentions(
        &each(&report, "/message")[0],
        &["will reject", "Vault \"creds\", Zone \"creds\""],
    );
    assert_mentions(text(&report["reason"]), &["the API server will reject"]);
}

#[test]
fn an_owner_in_another_namespace_is_no_bare_admission() {
    let scratch = example("owner-in-another-namespace");
    let arguments = format!("--from owner.yaml {AS_OPERATOR}");
    let report = admitted(&scratch, &arguments);
    assert_eq!(each(&report, "/rule"), ["ownerMismatch"]);
    assert_mentions(
        &each(&report, "/message")[0],
        &["will be deleted", "another namespace, \"barn\""],
    );
    assert_mentions(text(&report["reason"]), &["the garbage collector will delete"]);

    // The policy's own rule finds the same fault when it is told to verify this kind.
    scratch.write(
        "settings.json",
        r#"{"verifyOwners": [{"apiVersion": "farm.example/v1", "kind": "Herd"}]}"#,
    );
    let arguments = format!("{arguments} --settings settings.json");
    assert_eq!(each(&admitted(&scratch, &arguments), "/rule"), ["invalidOwners"]);
}

#[test]
fn files_prove_only_what_they_hold() {
    let scratch = Scratch::new();
    let owner = stored(config_map("a", "owner"), "1");
    let reference = reference_to(&owner, false);
    let child = owned(config_map("a", "child"), std::slice::from_ref(&reference));
    let node = owned(object("v1", "Node", "", "n"), std::slice::from_ref(&reference));
    let herd = stored(object("farm.example/v1", "Herd", "b", "north"), "2");
    let of_herd = owned(config_map("a", "child"), &[reference_to(&herd, false)]);
    let no_uid =
        owned(config_map("a", "child"), &[with(with(reference.clone(), "uid", ""), "kind", "")]);
    let unplaced = owned(config_map("", "child"), std::slice::from_ref(&reference));
    let own_owner = owned(owner.clone(), std::slice::from_ref(&reference));
    scratch.write("ignore.yaml", "invalidOwners: ignore");
    for (files, new, options, expected) in [
        (vec![owner.clone()], &child, "", &[][..]),
        (vec![stored(config_map("a", "other"), "2")], &child, "", &[]),
        (vec![config_map("a", "owner")], &child, "", &[]),
        (vec![config_map("b", "owner")], &child, "", &[]),
        (vec![stored(config_map("b", "owner"), "2")], &child, "", &[]),
        (vec![stored(config_map("", "owner"), "1")], &child, "", &[]),
        (vec![stored(config_map("", "owner"), "2")], &child, "", &[]),
        (vec![owner.clone(), stored(owner.clone(), "2")], &child, "", &[]),
        (vec![stored(config_map("b", "owner"), "1"), owner.clone()], &child, "", &[]),
        (vec![stored(owner.clone(), "2")], &child, "", &["ownerRecreated"]),
        (vec![stored(owner.clone(), "2")], &child, "--old new.yaml", &["ownerRecreated"]),
        (vec![stored(config_map("a", "other"), "1")], &child, "", &["ownerMismatch"]),
        (vec![stored(object("v1", "Secret", "a", "owner"), "1")], &child, "", &["ownerMismatch"]),
        (vec![owner.clone()], &unplaced, "", &[]),
        (vec![owner.clone()], &unplaced, "-n a", &[]),
        (vec![owner.clone()], &unplaced, "-n default", &["ownerMismatch"]),
        // The first is about the missing CRD.
        (vec![herd.clone()], &of_herd, "", &["invalidOwners", "ownerMismatch"]),
        (vec![owner.clone()], &node, "", &["invalidOwners"]),
        (vec![owner.clone()], &node, "--settings ignore.yaml", &["namespacedOwner"]),
        (vec![owner.clone()], &own_owner, "", &["invalidOwners"]),
        (vec![owner.clone()], &own_owner, "--settings ignore.yaml", &["selfReference"]),
        (vec![owner.clone()], &no_uid, "", &["invalidReference"]),
        (vec![owner.clone()], &no_uid, "--subresource eviction", &[]),
    ] {
        scratch.write_objects("files.yaml", &files);
        scratch.write_objects("new.yaml", std::slice::from_ref(new));
        let report = admitted(&scratch, &format!("--as u --from files.yaml {options}"));
        assert_eq!(each(&report, "/rule"), expected, "{files:?} {options}");
    }
}

/// Each warning is held against what the real API server and garbage collector do with the write.
#[test]
fn a_cluster_does_what_the_warnings_say() {
    let mut plane = ControlPlane::start(Plugin::Off);
    plane.start_controllers();
    let (api, scratch) = (&plane.api, Scratch::new());
    api.ensure(&[namespace("a"), namespace("b")]);
    let reference = |object: &Value| reference_to(&api.create(object).ok(), false);
    let [one, two, far] = [("a", "one"), ("a", "two"), ("b", "far")]
        .map(|(ns, name)| reference(&config_map(ns, name)));
    let live = |user| {
        format!(
            "--kubeconfig {} --as u --as-group system:masters",
            plane.kubeconfig(user).display()
        )
    };
    let check = |new: &Value, arguments: &str| {
        scratch.write_objects("new.yaml", std::slice::from_ref(new));
        admitted(&scratch, arguments)
    };
    let controller = |reference: &Value| with(reference.clone(), "controller", true);
    let edited = |key, value: &str| with(one.clone(), key, value);

    let mut to_settle = Vec::new();
    for (index, (references, expected, outcome)) in [
        (vec![controller(&one), two.clone()], &[][..], ""),
        (vec![controller(&one), controller(&one)], &[], ""),
        (vec![edited("kind", "configmap")], &[], ""),
        (vec![controller(&one), controller(&two)], &["secondController"], "will reject"),
        (vec![edited("uid", "")], &["invalidReference"], "will reject"),
        (vec![edited("name", "")], &["invalidReference"], "will reject"),
        (vec![edited("kind", "")], &["invalidReference"], "will reject"),
        (vec![edited("apiVersion", "")], &["invalidReference"], "will reject"),
        (vec![edited("apiVersion", "apps/")], &["invalidReference"], "will reject"),
        (vec![edited("apiVersion", "a/b/c")], &["invalidReference"], "will reject"),
        (vec![edited("kind", "Event")], &["invalidReference"], "will reject"),
        (vec![far.clone()], &["ownerMismatch"], "will be deleted by"),
        (vec![with(two.clone(), "name", "typo")], &["ownerMismatch"], "will be deleted by"),
        (vec![edited("uid", "stale")], &["ownerRecreated"], "will be deleted by"),
        (
            vec![with(edited("name", "gone"), "uid", "gone")],
            &["ownerMissing"],
            "will be deleted by",
        ),
        (
            vec![edited("uid", "older"), one.clone()],
            &["ownerRecreated"],
            "will lose an owner reference",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let new = owned(config_map("a", &format!("child-{index}")), &references);
        let report = check(&new, &live(ADMIN));
        assert_eq!(each(&report, "/rule"), expected, "{new}");
        each(&report, "/message").iter().for_each(|message| assert_mentions(message, &[outcome]));
        assert_eq!(
            api.create(&new).code,
            if outcome == "will reject" { 422 } else { 201 },
            "{new}"
        );
        to_settle.push((new, outcome));
    }
    for (new, outcome) in to_settle.iter().rev() {
        match *outcome {
            "will be deleted by" => api.wait_until_gone(new),
            "will lose an owner reference" => until("the reference to go", || {
                api.get(new).ok()["metadata"]["ownerReferences"] == json!([one])
            }),
            "" => assert!(api.get(new).is_ok(), "{new}"),
            _ => {}
        }
    }

    // An object that a finalizer holds: it takes no new finalizer, and takes its dependents along.
    let mut held = config_map("a", "held");
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let dependent = owned(config_map("a", "late"), &[reference(&held)]);
    api.delete(&held, "Background").ok();
    let old = api.get(&held).ok();
    scratch.write_objects("old.yaml", std::slice::from_ref(&old));
    for finalizers in [&["example.com/hold", "example.com/more"], &["orphan", "foregroundDeletion"]]
    {
        let mut new = old.clone();
        new["metadata"]["finalizers"] = json!(finalizers);
        let report = check(&new, &format!("{} --old old.yaml", live(ADMIN)));
        assert_eq!(each(&report, "/rule"), ["invalidFinalizers"]);
        assert_eq!(api.patch(&held, "", &set_finalizers(finalizers)).code, 422);
    }
    assert_eq!(each(&check(&dependent, &live(ADMIN)), "/rule"), ["ownerTerminating"]);
    api.create(&dependent).ok();
    api.patch(&held, "", &set_finalizers(&[])).ok();
    api.wait_until_gone(&dependent);

    // A get that is forbidden proves nothing, and one that is allowed needs no list.
    let misplaced = owned(config_map("a", "misplaced"), &[far]);
    let blind = check(&misplaced, &live(GUEST));
    assert_eq!(each(&blind, "/rule"), [""; 0]);
    assert_mentions(&blind["notes"].to_string(), &["could not look for the owner", "forbidden"]);
    api.grant(GUEST, Some("a"), &[rule("", "configmaps", &["get"])]);
    assert_eq!(each(&check(&misplaced, &live(GUEST)), "/rule"), ["ownerMissing"]);

    // The example, with its operator, its CRDs and its objects in the cluster.
    let scratch = example("second-controller");
    let [cluster, old, new] = ["cluster", "old", "new"].map(|name| {
        testkit::documents(&testkit::read(&format!("examples/check/second-controller/{name}.yaml")))
    });
    api.ensure(&[&[namespace("barn")], &cluster[..]].concat());
    api.wait_for_rbac();
    let arguments = format!("--old old.yaml --kubeconfig {}", plane.kubeconfig(ADMIN).display());
    let report = admitted(&scratch, &format!("{arguments} {AS_OPERATOR}"));
    assert_eq!(each(&report, "/rule")[0], "secondController");
    assert_replays(&scratch, &format!("check new.yaml {arguments} {AS_OPERATOR}"));
    let hint = "did you mean --as system:serviceaccount:barn:op?";
    assert_mentions(&scratch.run(&format!("check new.yaml {arguments} --as op")).stderr, &[hint]);
    // The example's UIDs are not this cluster's, so the garbage collector would delete the Secret.
    plane.stop_controllers();
    plane.api.create(&old[0]).ok();
    let references =
        testkit::objects::set_references(testkit::items(&new[0]["metadata"]["ownerReferences"]));
    assert_mentions(
        plane.api.patch(&old[0], "", &references).message(),
        &["Only one reference can have Controller set to true"],
    );
}
