//! No write that the plugin admits may be refused, changed or stalled. Where the manifests of
//! version 0.1.0 did such harm, a test first shows it on them.

use std::sync::Barrier;

use serde_json::{Value, json};
use system_tests::{
    authorizer::{admin_by_extra, admin_by_uid, start_with_cloud_authorizer},
    chart::{kustomize, render, render_values, single_policy, unfiltered},
    installation::Installation,
};
use testkit::{
    api::{Api, Reply},
    assert_mentions,
    cases::{definition, namespace},
    control_plane::{ControlPlane, Plugin},
    in_parallel,
    objects::*,
    until, yaml,
};

fn widget(name: &str) -> Value {
    blocking("example.com/v1", "Widget", name)
}

fn install_widgets(api: &Api) {
    api.ensure(&[
        namespace("shop"),
        definition(&yaml("{group: example.com, kind: Widget, plural: widgets}")),
    ]);
    until("the APIService", || api.get(&api_service("v1.example.com")).is_ok());
}

fn api_service(name: &str) -> Value {
    object("apiregistration.k8s.io/v1", "APIService", "", name)
}

fn knowing_widgets() -> Value {
    yaml(
        "ownerKinds: [{apiVersion: example.com/v1, kind: Widget, resource: widgets, namespaced: true}]",
    )
}

/// A user in `shop` who may write anything there, and block any custom owner.
fn operator(admin: &Api) -> Api {
    let rules = [
        rule("", "*", &["create", "patch", "delete"]),
        rule("example.com", "*/finalizers", &["update"]),
    ];
    tenant(admin, "shop", &rules).dry_run()
}

/// An update of it makes a review of over 2 MB.
fn large_secret(admin: &Api) -> Value {
    let mut secret = object("v1", "Secret", "shop", "large");
    secret["stringData"] = json!({"key": "x".repeat(900_000)});
    admin.create(&secret).ok();
    object("v1", "Secret", "shop", "large")
}

fn child(references: &[Value]) -> Value {
    owned(config_map("shop", "child"), references)
}

fn is_unchanged(reply: &Reply, references: &[Value]) -> bool {
    reply.is_ok() && reply.body["metadata"]["ownerReferences"] == json!(references)
}

#[test]
fn the_servers_reviews_do_not_queue_behind_the_writes_that_wait_for_them() {
    const WRITES: usize = 150;
    let plane = ControlPlane::start(Plugin::Off);
    install_widgets(&plane.api);
    let rules = [
        rule("", "configmaps", &["create"]),
        rule("example.com", "widgets/finalizers", &["update"]),
    ];
    plane.api.grant("system:serviceaccount:shop:operator", Some("shop"), &rules);
    let operator = plane.api.with_token(&plane.service_account_token("shop", "operator"));
    let _installed = Installation::new(&plane, &kustomize("enforce"));
    let dispatched = |schema: &str| {
        plane.count(
            "apiserver_flowcontrol_dispatched_requests_total",
            &format!("flow_schema=\"{schema}\""),
        )
    };

    let write = |name: &str| operator.create(&owned(config_map("shop", name), &[widget(name)]));
    write("first").ok();
    let (before, start) = (dispatched("service-accounts"), Barrier::new(WRITES));
    for reply in in_parallel(WRITES, &Vec::from_iter(0..WRITES), |index| {
        start.wait();
        write(&format!("w{index}"))
    }) {
        reply.ok();
    }
    // Only the writes themselves took seats from other ServiceAccounts.
    assert_eq!(dispatched("service-accounts") - before, WRITES as u64);
    assert!(dispatched("owner-references-policy") > WRITES as u64);
}

#[test]
fn an_administrator_known_only_by_extra_or_uid_is_admitted_unchanged() {
    let plane = start_with_cloud_authorizer(Plugin::Off);
    let admin = &plane.api;
    install_widgets(admin);
    let (stored, large) = (admin.create(&config_map("shop", "stored")).ok(), large_secret(admin));
    let three = [widget("a"), blocking("v1", "Pod", "b"), blocking("v1", "Node", "c")];
    let unharmed = |user: &Api| {
        let (user, one) = (user.dry_run(), &three[..1]);
        [
            is_unchanged(&user.create(&child(one)), one),
            is_unchanged(&user.create(&child(&three)), &three),
            is_unchanged(&user.patch(&stored, "", &set_references(one)), one),
            is_unchanged(&user.patch(&large, "", &set_references(one)), one),
        ]
    };
    for variant in ["enforce", "repair"] {
        {
            let _installed = Installation::new(&plane, &unfiltered(kustomize(variant)));
            assert_eq!(unharmed(&admin_by_extra(admin, "*")), [false; 4], "{variant}");
        }
        let _installed = Installation::new(&plane, &kustomize(variant));
        for user in [admin_by_extra(admin, "*"), admin_by_uid(admin)] {
            assert_eq!(unharmed(&user), [true; 4], "{variant}");
        }
        // The administrator of one namespace can still be misjudged, and is told the cure.
        let reply = admin_by_extra(admin, "shop").dry_run().create(&child(&three[..1]));
        let said = format!("{} {:?}", reply.message(), reply.warnings);
        assert_mentions(&said, &["uid and extra", "add the owner's kind to ownerKinds"]);
    }
    let _installed = Installation::new(&plane, &render("enforce", knowing_widgets()));
    assert!(is_unchanged(&admin_by_extra(admin, "shop").create(&child(&three[..1])), &three[..1]));
}

#[test]
fn with_the_server_down_only_what_a_rule_on_deny_must_judge_is_refused() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    install_widgets(admin);
    let (operator, large) = (operator(admin), large_secret(admin));
    let mut guarded = config_map("shop", "guarded");
    guarded["metadata"]["finalizers"] = json!(["orphan"]);
    admin.ensure(&[guarded.clone()]);
    admin.grant("shop", Some("shop"), &[rule("apps", "statefulsets", &["create"])]);
    let (mut loose, several) = (widget("a"), ["a", "b", "c", "d"].map(widget));
    loose["blockOwnerDeletion"] = false.into();

    let only_warned_about = || {
        [
            operator.create(&child(&[loose.clone()])).is_ok(),
            operator.patch(&guarded, "", &set_finalizers(&[])).is_ok(),
            operator.create(&stateful_set("shop", "set", &several[..1])).is_ok(),
        ]
    };
    let of_its_own_kind = || {
        [
            operator.create(&child(&several[..1])).is_ok(),
            operator.create(&child(&several)).is_ok(),
            operator.patch(&large, "", &set_references(&several)).is_ok(),
        ]
    };
    for (objects, expected) in [
        (single_policy(json!({})), ([false; 3], [false; 3])),
        (kustomize("warn"), ([true; 3], [true; 3])),
        (kustomize("enforce"), ([true; 3], [false; 3])),
        (render("enforce", knowing_widgets()), ([true; 3], [true; 3])),
        (render("repair", knowing_widgets()), ([true; 3], [true; 3])),
    ] {
        let mut installed = Installation::new(&plane, &objects);
        assert_eq!(of_its_own_kind(), [true, true, expected.1[2]], "with the server up");
        installed.stop_host();
        assert_eq!((only_warned_about(), of_its_own_kind()), expected);
    }
}

/// The host's first list takes 4 s, which stands in for the download of hundreds of large CRDs.
#[test]
fn a_slow_list_of_crds_refuses_nothing() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    install_widgets(admin);
    admin.ensure(&[("Mouse", "mice"), ("Cow", "cattle")].map(|(kind, plural)| {
        definition(&json!({"group": "example.com", "kind": kind, "plural": plural}))
    }));
    let operator = operator(admin);
    let write = |api_version, kind| operator.create(&child(&[blocking(api_version, kind, "a")]));
    let slowly =
        |objects: &[Value]| Installation::with_timeouts(&plane, objects, &["--first-list-delay=4"]);
    {
        let _installed =
            slowly(&render_values(&json!({"variant": "enforce", "timeoutEvalSeconds": 2})));
        assert_mentions(write("example.com/v1", "Cow").message(), &["internal server error"]);
    }
    {
        let _installed =
            slowly(&render_values(&json!({"variant": "warn", "timeoutEvalSeconds": 2})));
        write("example.com/v1", "Cow").ok();
    }
    let _installed = slowly(&render_values(&json!({"variant": "enforce", "timeoutSeconds": 30})));
    let lists = || {
        plane.count(
            "apiserver_request_total",
            r#"resource="customresourcedefinitions",scope="cluster",subresource="",verb="LIST""#,
        )
    };
    let before = lists();
    write("example.com/v1", "Mouse").ok();
    assert_mentions(write("nowhere.example.com/v1", "Thing").refusal(), &["is not served"]);
    assert_eq!(lists(), before, "neither needs a list");
    write("example.com/v1", "Cow").ok();
    assert!(lists() > before);
}

#[test]
fn a_new_version_of_a_crd_counts_at_once() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    install_widgets(admin);
    let operator = operator(admin);
    let _installed = Installation::new(&plane, &kustomize("repair"));
    for (kind, plural) in [("Gadget", "gadgets"), ("Mouse", "mice"), ("Cow", "cattle")] {
        let crd = |versions| {
            definition(
                &json!({"group": "example.com", "kind": kind, "plural": plural, "versions": versions}),
            )
        };
        admin.ensure(&[crd(json!(["v1"]))]);
        let in_version = |version| [blocking(&format!("example.com/{version}"), kind, "a")];
        // This puts the CRD into the host's cache.
        assert!(is_unchanged(&operator.create(&child(&in_version("v1"))), &in_version("v1")));
        admin.patch(&crd(json!([])), "", &crd(json!(["v1", "v2"]))).ok();
        until("the version to be served", || admin.get(&api_service("v2.example.com")).is_ok());
        let reply = operator.create(&child(&in_version("v2")));
        assert!(is_unchanged(&reply, &in_version("v2")) && reply.warnings.is_empty(), "{reply:?}");
    }
}

#[test]
fn enforcing_in_one_namespace_only_warns_elsewhere() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    admin.ensure(&[namespace("chosen"), namespace("other")]);
    admin.grant("ann", None, &[rule("", "*", &["create"])]);
    let (ann, owner) = (admin.acting_as("ann").dry_run(), [blocking("v1", "Node", "a")]);
    let assert_scoped = || {
        assert_mentions(
            ann.create(&owned(config_map("chosen", "c"), &owner)).refusal(),
            &["nodes/finalizers"],
        );
        for elsewhere in [config_map("other", "c"), object("v1", "Node", "", "n")] {
            let warnings = ann.create(&owned(elsewhere, &owner)).into_result().unwrap().warnings;
            assert_mentions(&warnings.concat(), &["nodes/finalizers"]);
        }
    };
    let mut values = json!({"variant": "enforce", "enforcedNamespaces": ["chosen"]});
    {
        let _installed = Installation::new(&plane, &render_values(&values));
        assert_scoped();
    }
    values["engine"] = "kubernetes".into();
    let _installed =
        testkit::admission_policies::AdmissionPolicies::new(admin, &render_values(&values));
    assert_scoped();
}
