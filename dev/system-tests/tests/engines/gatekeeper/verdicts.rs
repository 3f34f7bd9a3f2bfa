//! What the constraints decide.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use system_tests::{
    authorizer::start_with_cloud_authorizer,
    gatekeeper::{
        constraints::{Constraints, Outcome},
        deployment::{Authority, Deployed, render},
    },
    requests::{admission_request, generate_for_every_rule},
};
use testkit::{
    api::Api,
    assert_mentions,
    cases::{self, definition, namespace},
    control_plane::{ControlPlane, Plugin},
    in_parallel,
    objects::*,
    process::free_port,
    seed, text, until, yaml,
};

/// The creation of a Secret in `shop`.
pub fn creation(user: Value, references: &[Value]) -> Value {
    let mut secret = owned(object("v1", "Secret", "shop", "s"), references);
    secret["data"] = json!({"password": "hunter2"});
    secret["metadata"]["annotations"] = json!({"note": "hunter2"});
    json!({
        "uid": format!("request-{}", fastrand::u64(..)), "operation": "CREATE", "userInfo": user,
        "kind": {"group": "", "version": "v1", "kind": "Secret"},
        "resource": {"group": "", "version": "v1", "resource": "secrets"},
        "namespace": "shop", "name": "s", "object": secret, "oldObject": null,
    })
}

/// The deletion of a stored `object` of this `resource`.
pub fn deletion(object: &Value, resource: &str) -> Value {
    let api_version = text(&object["apiVersion"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({
        "uid": "request", "operation": "DELETE", "userInfo": {"username": "ann"},
        "kind": {"group": group, "version": version, "kind": object["kind"]},
        "resource": {"group": group, "version": version, "resource": resource},
        "namespace": object["metadata"]["namespace"], "name": object["metadata"]["name"], "oldObject": object,
    })
}

#[test]
fn the_corpus_gets_the_plugins_verdict_and_every_rule_that_of_the_core() {
    let plane = ControlPlane::start(Plugin::Off);
    let (written, generated) = (cases::all(), generate_for_every_rule(seed(), 200));
    cases::install(&plane.api, &[generated.clone(), written.clone()].concat());
    {
        let objects = render(json!({}));
        let provider = Deployed::new(&plane, &objects);
        let constraints = Constraints::new(&objects, provider.as_gatekeeper());
        for case in &written {
            let Outcome { refusal, .. } = constraints.review(&admission_request(&plane.api, case));
            assert!(
                case.expect.unwrap().agrees_with(refusal.as_deref()),
                "{}: {refusal:?}",
                case.name
            );
            assert_mentions(&refusal.unwrap_or_default(), &case.mentions);
        }
        plane.api.delete(system_tests::chart::only(&objects, "ClusterRole"), "Background").ok();
    }

    let settings = yaml(
        "{changeOwners: warn, claimTemplates: deny, claimsInUse: deny, guardedFinalizers: [example.com/guarded],
          exempt: {users: ['gen-1*-user'], groups: [gen-2-team], namespaces: [gen-3]}}",
    );
    let objects = render(json!({"settings": settings}));
    let provider = Deployed::new(&plane, &objects);
    let constraints = Constraints::new(&objects, provider.as_gatekeeper());
    let said = in_parallel(4, &generated, |case| {
        let mut fixture = corpus::fixture_of(case, settings.clone());
        if case.object()["kind"] == "PersistentVolumeClaim" {
            fixture.cluster.push(pod_on_claim(&plane.api, &case.namespace, "user", "d"));
        }
        fixture.request = admission_request(&plane.api, case);
        let (by_core, outcome) = (corpus::run(&fixture).0, constraints.review(&fixture.request));
        // Hints differ, because the provider discovers one API where the core lists every CRD.
        let gist = |message: &str| message.split([':', '(']).next().unwrap().to_owned();
        let warnings = testkit::items(&by_core["warnings"]).iter().map(testkit::text).map(gist);
        assert_eq!(
            (
                outcome.refusal.as_deref().map(gist),
                BTreeSet::from_iter(outcome.warnings.iter().map(|it| gist(it)))
            ),
            (by_core["status"]["message"].as_str().map(gist), warnings.collect()),
            "{case:?}"
        );
        format!("{outcome:?}")
    });
    let phrases = [
        "may not block",
        "may not change",
        "claim template",
        "never be collected",
        "may not remove",
        "is in use",
    ];
    assert_mentions(&said.concat(), &phrases);
}

#[test]
fn the_rego_asks_only_when_it_must_and_each_answer_serves_one_request() {
    let plane = start_with_cloud_authorizer(Plugin::Off);
    plane.api.ensure(&[namespace("shop")]);
    let objects = render(json!({}));
    let provider = Deployed::new(&plane, &objects);
    let constraints = Constraints::new(&objects, provider.as_gatekeeper());
    let (ann, mouse) =
        (json!({"username": "ann"}), [blocking("zoo.example.com/v1", "Mouse", "pip")]);

    let mut unchanged = creation(ann.clone(), &mouse);
    (unchanged["operation"], unchanged["oldObject"]) =
        ("UPDATE".into(), unchanged["object"].clone());
    unchanged["object"]["data"]["password"] = "other".into();
    let mut deletion = unchanged.clone();
    (deletion["operation"], deletion["oldObject"]["metadata"]["ownerReferences"]) =
        ("DELETE".into(), json!([]));
    let audit = json!({"kind": unchanged["kind"], "name": "s", "namespace": "shop", "object": unchanged["object"], "operation": "", "uid": "", "userInfo": {}});
    for request in [creation(ann.clone(), &[]), unchanged, deletion, audit] {
        assert_eq!(constraints.review(&request), Outcome::default());
    }
    assert_eq!(constraints.keys(), [""; 0]);

    // The same write gets another verdict as soon as the cluster changes.
    let refusal = |user: &Value| constraints.review(&creation(user.clone(), &mouse)).refusal;
    assert_mentions(&refusal(&ann).unwrap(), &["zoo.example.com/v1 Mouse is not served"]);
    for (kind, plural) in [("Cat", "cats"), ("Mouse", "rodents")] {
        plane.api.ensure(&[definition(
            &json!({"group": "zoo.example.com", "kind": kind, "plural": plural}),
        )]);
        until("the kind to be served", || {
            plane.api.get_path("/apis/zoo.example.com/v1").body.to_string().contains(plural)
        });
        assert_eq!(refusal(&ann).unwrap().contains("rodents/finalizers"), kind == "Mouse");
    }
    assert_eq!(refusal(&json!({"username": "ann", "extra": {"admin-of": ["shop"]}})), None);
    assert_eq!(refusal(&json!({"username": "ann", "uid": "admin"})), None);
    grant_printed(&plane.api, "ann", &refusal(&ann).unwrap());
    assert_eq!(refusal(&ann), None);
    assert!(!constraints.keys().concat().contains("hunter2"));
}

#[test]
fn the_constraints_share_one_answer_and_only_a_deletion_fails_open() {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&[namespace("shop")]);
    let objects = |values: &str| {
        let mut values = yaml(values);
        values["settings"] = yaml("{cascadingDeletion: deny, onHostError: deny}");
        render(values)
    };
    let provider = Deployed::new(&plane, &objects("{}"));
    let write = creation(json!({"username": "ann"}), &[blocking("v1", "Pod", "p")]);
    let owner = plane.api.create(&workload("StatefulSet", "shop", "db")).ok();
    let deletion = deletion(&owner, "statefulsets");
    for values in ["{}", "variant: warn", "enforcedNamespaces: [shop]", "enforcedNamespaces: [b]"] {
        let objects = objects(values);
        for (request, on_host_error) in [(&write, "deny"), (&deletion, "allow")] {
            let constraints = Constraints::new(&objects, provider.as_gatekeeper());
            constraints.review(request);
            let keys = constraints.keys();
            let sent = keys.iter().map(|key| yaml(key)["settings"]["onHostError"].clone());
            assert_eq!(Vec::from_iter(sent), [on_host_error], "{values}");
        }
    }
}

fn provider_that_is_down() -> Api {
    let certificate = Authority::generate().issue("nowhere").0;
    Api::new(format!("https://127.0.0.1:{}", free_port()), &certificate, "")
}

#[test]
fn without_the_provider_every_deletion_is_left_to_the_guard() {
    let fixtures =
        testkit::fixtures::all().into_iter().filter(|it| it.request["operation"] == "DELETE");
    let mut refused_by_the_module = 0;
    for fixture in fixtures {
        let objects = render(json!({"settings": fixture.settings}));
        let outcome = Constraints::new(&objects, provider_that_is_down()).review(&fixture.request);
        assert_eq!(outcome.refusal, None, "{}", fixture.name);
        refused_by_the_module += usize::from(fixture.expect.refusal.is_some());
    }
    assert!(refused_by_the_module >= 3);
}

#[test]
fn a_provider_that_fails_follows_on_host_error() {
    let down = provider_that_is_down();
    let outcome = |values: &str, request: &Value| {
        let Outcome { refusal, warnings } =
            Constraints::new(&render(yaml(values)), down.clone()).review(request);
        assert!(refusal.iter().chain(&warnings).all(|said| said.starts_with("could not check")));
        (refusal.is_some(), !warnings.is_empty())
    };
    let mut owner = blocking("v1", "Pod", "p");
    let blocks = creation(json!({"username": "ann"}), std::slice::from_ref(&owner));
    owner["blockOwnerDeletion"] = false.into();
    let loose = creation(json!({"username": "ann"}), &[owner]);
    for (values, request, expected) in [
        ("{}", &blocks, (true, true)),
        ("{}", &loose, (false, true)),
        ("settings: {onHostError: allow, invalidOwners: ignore}", &blocks, (false, true)),
        ("variant: warn", &blocks, (false, true)),
        ("enforcedNamespaces: [shop]", &blocks, (true, true)),
        (
            "{enforcedNamespaces: [other], settings: {invalidOwners: ignore}}",
            &blocks,
            (false, true),
        ),
        ("settings: {exempt: {users: ['a*']}}", &blocks, (false, false)),
    ] {
        assert_eq!(outcome(values, request), expected, "{values}");
    }
}
