//! `policy-tests/`, through waPC.

use devhost::calls::Host;
use system_tests::{MODULE, hosts::run};
use testkit::fixtures::Fixture;

#[test]
fn every_fixture_gets_its_response() {
    corpus::assert_fixtures(run, Fixture::expected_on_kubewarden);
}

#[test]
fn every_case_gets_the_plugins_verdict() {
    corpus::assert_cases(run);
}

#[test]
fn the_module_speaks_protocol_v1() {
    assert_eq!(MODULE.call("protocol_version", b"", &Host::disconnected()).unwrap(), br#""v1""#);
}
