//! A List, a file of several documents, or a folder.

use serde_json::{Value, json};
use testkit::{assert_mentions, cases::definition, objects::*, rbac::grant, yaml};

use crate::{Scratch, each};

const ADMIN: &str = "--as ann --as-group system:masters";

/// A Deployment and its two ReplicaSets, as `kubectl get` prints them.
fn export() -> Vec<Value> {
    let mut deployment = object("apps/v1", "Deployment", "barn", "feeder");
    deployment["metadata"]["uid"] = "feeder".into();
    let owner = [blocking("apps/v1", "Deployment", "feeder")];
    let set = |name| owned(object("apps/v1", "ReplicaSet", "barn", name), &owner);
    vec![set("feeder-1"), deployment, set("feeder-2")]
}

#[test]
fn an_export_with_old_owner_uids_is_caught_in_any_shape() {
    let (scratch, export) = (Scratch::new(), export());
    scratch.write_objects("empty.yaml", &[object("v1", "Namespace", "", "barn")]);
    scratch.write("list", json!({"apiVersion": "v1", "kind": "List", "items": export}).to_string());
    scratch.write_objects("documents", &export);
    for (index, object) in export.iter().enumerate() {
        scratch.write(&format!("folder/{index}.json"), object.to_string());
    }
    for input in ["list", "documents", "folder"] {
        let found = scratch.run(&format!("check {input} {ADMIN} --from empty.yaml -o json"));
        let report = found.json();
        assert_eq!(each(&report, "/object/name"), ["feeder-1", "feeder-2"]);
        assert_eq!(each(&report, "/rule"), ["ownerRecreated"; 2]);
        assert_eq!((found.code, &report["allowed"]), (1, &json!(true)));
    }
    // Where the owner still has that UID, applying the export changes no reference.
    let in_place = scratch.run(&format!("check list {ADMIN} --from list"));
    assert_eq!((in_place.code, &*in_place.stdout), (0, "admitted: the policy admits 3 objects\n"));

    let update = scratch.run(&format!("check list --old folder/0.json {ADMIN} --from list"));
    assert_mentions(&update.stderr, &["need one object"]);
    assert_eq!(update.code, 2);
}

#[test]
fn roles_and_definitions_count_for_the_objects_after_them() {
    let scratch = Scratch::new();
    scratch.write_objects("empty.yaml", &[object("v1", "Namespace", "", "barn")]);
    let rules = [rule("farm.example", "geese/finalizers", &["update"])];
    let mut objects = grant("ann", &json!({"kind": "User", "name": "ann"}), None, &rules).to_vec();
    objects.push(definition(&yaml("{group: farm.example, kind: Goose, plural: geese}")));
    objects.push(owned(config_map("barn", "egg"), &[blocking("farm.example/v1", "Goose", "a")]));
    for code in [0, 1] {
        scratch.write_objects("all.yaml", &objects);
        let found = scratch.run("check all.yaml --as ann --from empty.yaml");
        assert_eq!(found.code, code, "{}", found.stdout);
        objects.reverse();
    }
}
