//! No write that the API server would store may make the CEL overrun its cost.

use serde_json::{Value, json};
use system_tests::{
    chart::{render, render_values},
    installation::Installation,
};
use testkit::{
    admission_policies::{AdmissionPolicies, MUTATING_FLAGS},
    api::{Api, Reply},
    assert_mentions,
    control_plane::{ControlPlane, Plugin},
    items,
    objects::*,
};

/// References to `count` ReplicaSets, with `field` padded by `padding` bytes.
fn references(count: usize, field: &str, padding: usize) -> Vec<Value> {
    let reference = |index: usize| {
        let mut reference = blocking("apps/v1", "ReplicaSet", &index.to_string());
        reference[field] = ("x".repeat(padding) + testkit::text(&reference[field])).into();
        reference
    };
    (0..count).map(reference).collect()
}

/// A stored object, and a patch to it.
struct Extreme {
    what: String,
    stored: Value,
    patch: Value,
}

fn extremes() -> Vec<Extreme> {
    let mut all = Vec::new();
    let mut add = |what: String, metadata: Value, patched: Value| {
        let mut stored = config_map("team", &format!("c{}", all.len()));
        json_patch::merge(&mut stored, &json!({"metadata": metadata}));
        all.push(Extreme { what, stored, patch: json!({"metadata": patched}) });
    };
    for (count, field, padding) in [
        (39, "uid", 1000),
        (49, "uid", 1000),
        (39, "uid", 15_000),
        (1, "uid", 600_000),
        (1, "name", 600_000),
        (2, "kind", 300_000),
        (2, "apiVersion", 300_000),
        (199, "uid", 0),
        (999, "uid", 0),
        (5000, "uid", 0),
    ] {
        let (old, new) = (references(count, field, padding), references(count + 1, field, padding));
        add(
            format!("{count} references, {field} + {padding}"),
            json!({"ownerReferences": old}),
            json!({"ownerReferences": new}),
        );
    }
    // Each UID is stored both blocking and not, which takes the longest comparison.
    let mut twice = references(20, "uid", 1000);
    twice.extend(twice.clone().into_iter().map(|mut loose| {
        loose["blockOwnerDeletion"] = false.into();
        loose
    }));
    add(
        "repeated UIDs".into(),
        json!({"ownerReferences": twice}),
        json!({"ownerReferences": references(40, "uid", 1000)}),
    );
    let mut mixed = references(1000, "uid", 0);
    for (index, reference) in mixed.iter_mut().enumerate().skip(990) {
        reference["kind"] =
            ["Deployment", "DaemonSet", "StatefulSet", "ControllerRevision"][index % 4].into();
    }
    add("1,000 owners of five kinds".into(), json!({}), json!({"ownerReferences": mixed}));
    let loose: Vec<_> = (0..980).map(|index| json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": index.to_string()})).collect();
    let more = [loose.clone(), references(12, "name", 240)].concat();
    add(
        "12 owners beside 980".into(),
        json!({"ownerReferences": loose}),
        json!({"ownerReferences": more}),
    );
    let finalizers: Vec<_> = (0..50_000).map(|index| format!("a.io/{index}")).collect();
    add(
        "50,000 finalizers".into(),
        json!({"finalizers": finalizers}),
        json!({"finalizers": finalizers[1..]}),
    );
    all
}

fn in_200_groups(user: &Api, last: &str) -> Api {
    (1..200).fold(user.in_group(last), |user, index| {
        user.in_group(&format!("oidc:engineering-team-{index}"))
    })
}

fn flag(reply: Reply) -> Option<bool> {
    reply.body["metadata"]["ownerReferences"][0]["blockOwnerDeletion"].as_bool()
}

#[track_caller]
fn assert_no_cel_error(what: &str, reply: &Reply) {
    let said = format!("{} {:?}", reply.message(), reply.warnings);
    assert!(
        reply.is_ok() || reply.code == 403 || said.contains("status code 413"),
        "{what}: {said:.500}"
    );
    for error in ["cost", "resulted in error", "failed expression", "messageExpression"] {
        assert!(!said.contains(error), "{what}: {said:.500}");
    }
}

#[test]
fn extreme_writes_and_settings_cause_no_cel_error() {
    let plane = ControlPlane::start_with(Plugin::Off, &MUTATING_FLAGS);
    let admin = &plane.api;
    let writing = rule("*", "*", &["create", "patch", "delete"]);
    let permitted =
        tenant(admin, "team", &[writing.clone(), rule("*", "*/finalizers", &["update"])]).dry_run();
    admin.grant("unpermitted", Some("team"), &[writing]);
    let unpermitted = admin.acting_as("unpermitted").dry_run();
    let extremes = extremes();
    extremes.iter().for_each(|extreme| drop(admin.create(&extreme.stored).ok()));
    {
        // Without its limits on the sizes of lists, a condition does overrun its cost.
        let unlimited =
            json!(render("enforce", json!({}))).to_string().replace(" <= 1600", " >= 0");
        let unlimited =
            unlimited.replace("stored.uid in [r.uid]", "string(stored.uid).contains(r.uid)");
        let _installed =
            Installation::new(&plane, items(&serde_json::from_str(&unlimited).unwrap()));
        let Extreme { stored, patch, .. } = &extremes[1];
        assert_mentions(permitted.patch(stored, "", patch).message(), &["cost limit"]);
    }

    let groups = (0..300).map(|index| {
        if index < 150 { format!("platform-admins-{index}") } else { format!("on-call-{index}-*") }
    });
    let kinds = (0..500).flat_map(|index| {
        ["v1", "v1beta1"].map(|version| json!({
            "apiVersion": format!("service{index}.provider.example.com/{version}"), "namespaced": true,
            "kind": format!("ManagedResource{index}Policy"), "resource": format!("managedresource{index}policies"),
        }))
    });
    let settings = json!({
        "claimTemplates": "deny", "invalidOwners": "deny", "finalizers": "deny",
        "exempt": {"groups": groups.collect::<Vec<_>>(), "users": ["backup-*"]},
        "ownerKinds": kinds.collect::<Vec<_>>(),
    });
    let refused = owned(config_map("team", "new"), &references(1, "uid", 0));
    let try_everything = |repairs: bool| {
        for Extreme { what, stored, patch } in &extremes {
            assert_no_cel_error(what, &unpermitted.patch(stored, "", patch));
            assert_no_cel_error(what, &in_200_groups(&permitted, "other").patch(stored, "", patch));
        }
        for extreme in [&extremes[0], &extremes[1], &extremes[7], &extremes[11], &extremes[12]] {
            assert!(
                permitted.patch(&extreme.stored, "", &extreme.patch).is_ok(),
                "{}",
                extreme.what
            );
        }
        let many_templates = stateful_set("team", "set", &references(3000, "uid", 0));
        assert_no_cel_error("a long template", &unpermitted.create(&many_templates));
        for (group, expected) in [
            ("platform-admins-149", Some(true)),
            ("on-call-299-eu", Some(true)),
            ("other", repairs.then_some(false)),
        ] {
            assert_eq!(
                flag(in_200_groups(&unpermitted, group).create(&refused)),
                expected,
                "{group}"
            );
        }
    };
    let listed_owners = [0, 99].map(|index| {
        let (group, user) = (format!("service{index}.provider.example.com"), format!("op{index}"));
        let finalizers = format!("managedresource{index}policies/finalizers");
        let rules = [rule("", "configmaps", &["create"]), rule(&group, &finalizers, &["update"])];
        admin.grant(&user, Some("team"), &rules);
        let owner = blocking(&format!("{group}/v1"), &format!("ManagedResource{index}Policy"), "o");
        (admin.acting_as(&user).dry_run(), owned(config_map("team", "new"), &[owner]))
    });
    let assert_each_may_block_only_its_own_kind = || {
        let blocks = |(operator, _): &(Api, Value)| {
            listed_owners.each_ref().map(|(_, child)| flag(operator.create(child)) == Some(true))
        };
        assert_eq!(listed_owners.each_ref().map(blocks), [[true, false], [false, true]]);
    };
    {
        let mut installed = Installation::new(&plane, &render("enforce", settings.clone()));
        try_everything(false);
        installed.stop_host();
        assert_each_may_block_only_its_own_kind();
    }
    for variant in ["enforce", "repair"] {
        let values = json!({"engine": "kubernetes", "variant": variant, "settings": settings});
        let _installed = AdmissionPolicies::new(admin, &render_values(&values));
        try_everything(variant == "repair");
        assert_each_may_block_only_its_own_kind();
    }
}
