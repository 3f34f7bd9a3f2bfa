//! Slips in what `check` is given: the requester's name, and values of the wrong type.

use serde_json::json;
use testkit::{
    assert_mentions,
    objects::{blocking, config_map, owned, stateful_set},
};

use super::{assert_replays, example};

const OPERATOR: &str = "system:serviceaccount:db:operator";

#[test]
fn a_short_name_gets_the_service_account_that_the_bindings_name() {
    let scratch = example("");
    let check =
        |user: &str| scratch.run(&format!("check service.yaml --from operator.yaml {user}"));
    let hint = format!("did you mean --as {OPERATOR}?");
    for user in
        ["operator", "db:operator", "db/operator", "system:serviceaccount:shop:operator", "someone"]
    {
        assert_mentions(&check(&format!("--as {user}")).stderr, &[&hint]);
    }
    assert_mentions(&check("").stderr, &["--as", OPERATOR]);
    assert_eq!(check(&format!("--as {OPERATOR}")).stderr, "");
    assert_eq!(check("--as admin --as-group system:masters").stderr, "");

    // The printed roles admit the User, and the ServiceAccount still has nothing.
    scratch.write("fix.yaml", check("--as operator -o rbac").stdout);
    let cured = check("--as operator --from fix.yaml");
    assert_eq!(cured.code, 0);
    assert_mentions(&cured.stderr, &["judged as a User", &hint]);
}

#[test]
fn a_missing_crd_is_asked_for_by_its_kind() {
    let scratch = example("");
    let arguments = "check service.yaml --as u --from service.yaml";
    assert_mentions(
        &scratch.run(arguments).stderr,
        &["CustomResourceDefinition", "Database.example.com"],
    );

    scratch
        .write("v2.yaml", testkit::read("examples/check/service.yaml").replace("com/v1", "com/v2"));
    let unserved = scratch.run("check v2.yaml --as u --from operator.yaml");
    assert_eq!((unserved.code, unserved.stderr.contains("CustomResourceDefinition")), (1, false));
}

#[test]
fn every_command_points_to_a_value_of_the_wrong_type() {
    let scratch = example("");
    let quoted = testkit::read("examples/check/service.yaml")
        .replace("Deletion: true", "Deletion: \"true\"");
    scratch.write("quoted.yaml", &quoted);
    let wrong_role = testkit::read("examples/check/operator.yaml").replace("[create]", "create");
    scratch.write("role.yaml", wrong_role);
    scratch.write(
        "crd.yaml",
        testkit::read("examples/check/operator.yaml").replace("served: true", "served: 1"),
    );
    scratch.write("list.yaml", "changeOwners: warn\nlistCrds: \"no\"\n");
    scratch.write("key.yaml", "changeOwners: warn\nexempt:\n  users: [a]\n  group:\n    - b\n");
    scratch.write(
        "kinds.yaml",
        "ownerKinds:\n- null\n- kind: A\n  apiVersion: a/v1\n  namespaced: true\n  resource: As\n",
    );
    let flag = "quoted.yaml:12: Service: metadata.ownerReferences[0].blockOwnerDeletion: expected a boolean (remove the quotes)";
    let check = "check service.yaml --as u --from operator.yaml";
    for (arguments, expected) in [
        ("check quoted.yaml --as u --from operator.yaml".into(), flag),
        (format!("{check} --old quoted.yaml"), flag),
        ("audit --from quoted.yaml".into(), flag),
        ("lint quoted.yaml".into(), flag),
        (format!("{check} --from role.yaml"), "role.yaml:13: Role: rules[1].verbs"),
        ("lint role.yaml".into(), "role.yaml:13: Role: rules[1].verbs"),
        ("kinds --from crd.yaml".into(), "crd.yaml:41: "),
        (format!("{check} --settings list.yaml"), "list.yaml:2: invalid settings: listCrds"),
        (format!("{check} --settings kinds.yaml"), "kinds.yaml:6: "),
        ("audit --from service.yaml --settings key.yaml".into(), "key.yaml:4: "),
    ] {
        let failed = scratch.run(&arguments);
        assert_eq!(failed.code, 2, "{arguments}");
        assert_mentions(&failed.stderr, &[expected]);
    }

    let wrong = json!({"uid": "u", "controller": "hunter2"});
    let review = |object, groups| {
        json!({"kind": "AdmissionReview", "request": {
            "operation": "CREATE", "resource": {"resource": "configmaps"},
            "userInfo": {"username": "u", "groups": groups}, "object": object,
        }})
    };
    for (document, user) in [
        (stateful_set("db", "s", std::slice::from_ref(&wrong)), "--as u"),
        (review(owned(config_map("db", "c"), &[wrong]), json!([])), ""),
        (review(config_map("db", "c"), json!("hunter2")), ""),
        (json!({"kind": {}, "object": {}, "operation": "hunter2"}), ""),
    ] {
        let text = format!("{document:#}");
        scratch.write("f.json", &text);
        let line = 1 + text.lines().position(|line| line.contains("hunter2")).unwrap();
        let failed = scratch.run(&format!("check f.json --from operator.yaml {user}"));
        assert_mentions(&failed.stderr, &[format!("f.json:{line}: ")]);
        assert!(!failed.stderr.contains("hunter2"), "{}", failed.stderr);
    }
}

#[test]
fn the_written_files_and_roles_hide_nothing_and_still_work() {
    let scratch = example("");
    let hidden = "a\u{202e}b\u{9b}c\u{fffe}";
    let object = owned(config_map("db", "c"), &[blocking("v1", "Secret", hidden)]);
    scratch.write("object.json", object.to_string());
    let arguments = format!("check object.json --from operator.yaml --as {hidden}");
    assert_replays(&scratch, &arguments);
    let roles = scratch.run(&format!("{arguments} -o rbac")).stdout;
    let written = |name| std::fs::read_to_string(scratch.0.path().join(name)).unwrap();
    for text in [&roles, &written("request.json"), &written("replay.yml")] {
        assert!(text.is_ascii(), "{text}");
    }
    scratch.write("fix.yaml", roles);
    assert_eq!(scratch.run(&format!("{arguments} --from fix.yaml")).code, 0);
}
