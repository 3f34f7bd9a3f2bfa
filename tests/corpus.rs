//! `policy-tests/`, natively: through the core, and through the Kubewarden front end.

use corpus::{StandIn, assert_cases, assert_fixtures};
use owner_references_policy::{
    kubewarden,
    policy::{Request, Response, Settings, evaluate, response::Refusal},
};
use serde_json::{Value, from_value, json};
use testkit::{fixtures::Fixture, text};

fn through_kubewarden(fixture: &Fixture) -> (Value, usize) {
    let cluster = StandIn::new(&fixture.cluster, &fixture.host);
    let payload = json!({"request": fixture.request, "settings": fixture.settings}).to_string();
    let reply = kubewarden::validate(payload.as_bytes(), &|_, call| {
        cluster.answer_kubewarden(&serde_json::from_slice(call).unwrap()).map(Into::into)
    });
    let reply: Value = serde_json::from_slice(&reply).unwrap();
    let patch = reply.get("mutated_object");
    let patch =
        patch.map(|new| json!(json_patch::diff(&fixture.request["object"], new)).to_string());
    let refusal = from_value(json!([reply["code"], reply["message"]])).ok();
    let annotation = |key| Some((key, reply["audit_annotations"][key].as_str()?.into()));
    let audit_annotations = Vec::from_iter(
        ["grants", "repaired", "unchecked", "warned"].into_iter().filter_map(annotation),
    );
    assert_eq!(
        audit_annotations.len(),
        reply["audit_annotations"].as_object().map_or(0, |it| it.len())
    );
    let response = Response {
        refusal: refusal.map(|(code, message)| Refusal { code, message }),
        warnings: from_value(reply["warnings"].clone()).unwrap_or_default(),
        audit_annotations,
    };
    (response.to_admission(patch), cluster.calls())
}

fn fixture(name: &str) -> Fixture {
    testkit::fixtures::all().into_iter().find(|fixture| fixture.name == name).unwrap()
}

#[test]
fn the_core_gives_every_fixture_its_response() {
    assert_fixtures(corpus::run, |fixture| fixture.expect.clone());
}

#[test]
fn the_kubewarden_front_end_gives_every_fixture_its_response() {
    assert_fixtures(through_kubewarden, Fixture::expected_on_kubewarden);
}

#[test]
fn every_case_gets_the_plugins_verdict() {
    assert_cases(corpus::run);
    assert_cases(through_kubewarden);
}

#[test]
fn the_core_names_no_host() {
    for fixture in testkit::fixtures::all() {
        let response = corpus::run(&fixture).0.to_string();
        for word in ["Kubewarden", "kwctl", "policy server", "contextAwareResources"] {
            assert!(!response.contains(word), "{}: {response}", fixture.name);
        }
    }
}

#[test]
fn the_audit_log_gets_the_missing_grants_as_json() {
    let (response, _) = corpus::run(&fixture("a refusal asks three more questions at most"));
    assert_eq!(
        serde_json::from_str::<Value>(text(&response["auditAnnotations"]["grants"])).unwrap(),
        json!([{
            "rule": "blockOwnerDeletion", "effect": "deny", "user": "ann", "namespace": "shop",
            "apiGroup": "apps", "resource": "deployments/finalizers", "verb": "update",
        }])
    );
}

#[test]
fn an_evaluation_can_move_between_threads() {
    let fixture = fixture("a refusal asks three more questions at most");
    let request = Request::from_json(&fixture.request.to_string()).unwrap();
    let (settings, cluster) = (Settings::default(), StandIn::new(&[], &fixture.host));
    let evaluation = evaluate(&request, &settings, &cluster);
    let finish = || owner_references_policy::cluster::poll_once(evaluation);
    let decision = std::thread::scope(|scope| scope.spawn(finish).join().unwrap());
    assert!(!decision.unwrap().is_allowed());
}
