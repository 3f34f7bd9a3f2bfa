//! Why `check` admits a write in which it found nothing to check.

use testkit::{assert_mentions, read, text};

use super::example;

const CHECK: &str = "check new.yaml --as system:serviceaccount:db:operator --from operator.yaml";

#[test]
fn each_way_of_checking_nothing_has_its_reason() {
    let scratch = example("");
    let service = read("examples/check/service.yaml");
    let unowned = "{apiVersion: v1, kind: Service, metadata: {name: main, namespace: db}}";
    let as_database =
        |text: &str| text.replacen("v1", "example.com/v1", 1).replace("Service", "Database");
    scratch.write("database.yaml", as_database(unowned));
    scratch.write("held.yaml", unowned.replace("db}", "db, finalizers: [example.com/x]}"));
    scratch.write("ignore.yaml", "blockOwnerDeletion: ignore");
    scratch.write("exempt.yaml", "exempt: {namespaces: [db]}");
    let flag = "      blockOwnerDeletion";
    for (object, options, expected) in [
        (unowned.into(), "", &["the object has no metadata.ownerReferences"][..]),
        (
            service.replace("ownerReferences", "ownerReference"),
            "",
            &["line 6: ", "did you mean ownerReferences?"],
        ),
        (
            service.replace("  ownerReferences", "ownerReferences"),
            "",
            &["line 6: ", "directly under metadata"],
        ),
        (
            service.replace(flag, "  blockOwnerDeletion"),
            "",
            &["no owner reference sets", "line 12: ", "inside an owner reference"],
        ),
        (
            service.replace(flag, "blockOwnerDeletion"),
            "",
            &["line 12: ", "inside an owner reference"],
        ),
        (
            service.replace("blockOwnerDeletion", "block_owner_deletion"),
            "",
            &["did you mean blockOwnerDeletion?"],
        ),
        (
            service.replace("Deletion: true", "Deletion: false"),
            "",
            &["no owner reference sets blockOwnerDeletion"],
        ),
        (service.replace("metadata", "metaData"), "", &["line 3: ", "did you mean metadata?"]),
        (service.clone(), "--old service.yaml", &["unchanged"]),
        (unowned.into(), "--old held.yaml", &["do not guard the finalizers"]),
        (service.clone(), "--settings ignore.yaml", &["set to ignore"]),
        (service.clone(), "--settings exempt.yaml", &["exempt"]),
        (
            as_database(&service),
            "--old database.yaml --subresource status",
            &["subresource status"],
        ),
    ] {
        scratch.write("new.yaml", &object);
        let report = scratch.run(&format!("{CHECK} {options} -o json")).json();
        assert_mentions(text(&report["reason"]), expected);
        let printed = scratch.run(&format!("{CHECK} {options}"));
        assert_eq!(
            (printed.code, printed.stdout),
            (0, format!("admitted: {}\n", text(&report["reason"])))
        );
    }
}

#[test]
fn a_write_that_was_checked_has_no_reason_and_a_spec_may_use_the_same_names() {
    let scratch = example("");
    let own_fields = "  blockOwnerDeletion: true\n  ownerReference: team\n";
    scratch.write("new.yaml", read("examples/check/service.yaml") + own_fields);
    scratch.write("fix.yaml", scratch.run(&format!("{CHECK} -o rbac")).stdout);
    let admitted = scratch.run(&format!("{CHECK} --from fix.yaml"));
    assert_eq!((&*admitted.stdout, &*admitted.stderr), ("admitted\n", ""));
}

#[test]
fn a_field_that_became_a_reference_of_its_own_is_noted() {
    let scratch = example("");
    scratch.write(
        "new.yaml",
        read("examples/check/service.yaml").replace("  blockOwner", "- blockOwner"),
    );
    assert_mentions(&scratch.run(CHECK).stderr, &["new.yaml:12: ", "remove the `-`"]);
}

#[test]
fn an_old_object_of_another_name_is_noted() {
    let scratch = example("");
    let service = read("examples/check/service.yaml");
    scratch.write("new.yaml", service.replacen("name: main", "name: replica", 1));
    assert_mentions(
        &scratch.run(&format!("{CHECK} --old service.yaml")).stderr,
        &["service.yaml:4: ", "the old object has the name \"main\", and the new one \"replica\""],
    );
}
