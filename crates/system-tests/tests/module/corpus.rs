//! `policy-tests/`, through waPC.

use devhost::calls::Host;
use serde_json::json;
use system_tests::{
    MODULE,
    hosts::{fixture_of, patch_of, run},
};
use testkit::{
    assert_mentions, cases,
    fixtures::{self, Expected},
    items, text,
};

#[test]
fn every_fixture_gets_its_response() {
    let mut wrong = String::new();
    for fixture in fixtures::all() {
        let (response, host_calls) = run(&fixture);
        let got = Expected {
            refusal: response["status"]["message"].as_str().map(Into::into),
            warnings: items(&response["warnings"])
                .iter()
                .map(|warning| text(warning).into())
                .collect(),
            patch: patch_of(&response),
            audit: response["auditAnnotations"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, _)| key.clone())
                .collect(),
            host_calls,
        };
        assert_eq!(response["allowed"], got.refusal.is_none());
        assert_eq!(response["status"]["code"], json!(got.refusal.as_ref().map(|_| 403)));
        if got != fixture.expect {
            wrong +=
                &format!("\n{}\n  expected {:?}\n       got {got:?}", fixture.name, fixture.expect);
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn every_case_gets_the_plugins_verdict() {
    for case in cases::all() {
        let (response, _) = run(&fixture_of(&case, json!({})));
        let refusal = response["status"]["message"].as_str();
        assert!(case.expect.unwrap().agrees_with(refusal), "{}: {response}", case.name);
        assert_mentions(refusal.unwrap_or_default(), &case.mentions);
    }
}

#[test]
fn the_module_speaks_protocol_v1() {
    assert_eq!(MODULE.call("protocol_version", b"", &Host::disconnected()).unwrap(), br#""v1""#);
}
