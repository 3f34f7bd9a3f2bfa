//! Charts that do not render as they stand, and operators with several install methods.

use std::net::TcpListener;

use serde_json::json;
use testkit::assert_mentions;

use super::{
    BUNDLE, FINALIZERS_RULE, account,
    folders::{extra_grant, with_tools},
    with_rule,
};
use crate::{Scratch, each};

/// A chart in `chart/` whose operator lacks the grant. `fields` go into its Chart.yaml.
fn chart(fields: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("chart/Chart.yaml", format!("apiVersion: v2\nname: op\nversion: 1.0.0\n{fields}"));
    scratch.write("chart/templates/all.yaml", with_rule(""));
    scratch.write(
        "sample.yaml",
        "{apiVersion: cache.example.com/v1, kind: Memcached, metadata: {name: a}}",
    );
    scratch
}

#[test]
fn a_chart_is_rendered_whatever_kubernetes_version_it_asks_for() {
    let linted = with_tools(&chart("kubeVersion: '>=1.20.0 <1.29.0-0'"), "lint .");
    assert_eq!(linted.code, 1);
}

#[test]
fn a_chart_whose_description_is_generated_is_rendered() {
    let scratch = Scratch::new();
    scratch.write("op/values.yaml", "role: manager-role");
    scratch.write("op/templates/_helpers.tpl", "");
    scratch.write(
        "op/templates/all.yaml",
        with_rule("").replace("manager-role", "{{ .Values.role }}"),
    );
    assert_eq!(
        each(&with_tools(&scratch, "lint . -o json").json(), "/file"),
        ["op/templates/all.yaml"]
    );
}

#[test]
fn a_template_that_fails_is_left_out_if_it_holds_no_rbac() {
    let scratch = chart("");
    let web =
        r#"{{ required "set an image" .Values.image }}{{ .Values.customResourceDefinitions }}"#;
    scratch.write("chart/templates/web.yaml", web);
    let linted = with_tools(&scratch, "lint .");
    assert_eq!(linted.code, 1);
    assert_mentions(&linted.stderr, &["with only its RBAC", "templates/web.yaml", "set an image"]);

    scratch.write("chart/templates/web.yaml", "");
    scratch.write("chart/templates/secret.yaml", r#"{{ fail "hunter2" }}"#);
    let linted = with_tools(&scratch, "lint .");
    assert_mentions(&linted.stderr, &["with only its RBAC", "secret.yaml"]);
    assert!(!linted.stderr.contains("hunter2"), "{}", linted.stderr);
}

#[test]
fn the_result_is_not_clean_if_the_rbac_of_the_operator_was_never_seen() {
    let scratch = chart("");
    scratch.write("chart/templates/all.yaml", format!("{{{{ fail \"pick a mode\" }}}}\n{BUNDLE}"));
    scratch.write(
        "examples/job.yaml",
        account("job", None, "[{apiGroups: [''], resources: [pods], verbs: [get]}]"),
    );
    let linted = with_tools(&scratch, "lint .");
    assert_eq!(linted.code, 2);
    assert_mentions(
        &linted.stderr,
        &["RBAC was not seen", "chart: could not render", "pick a mode"],
    );

    scratch.write("deploy/all.yaml", BUNDLE);
    let with_another_method = with_tools(&scratch, "lint .");
    assert_eq!(with_another_method.code, 0);
    assert_mentions(&with_another_method.stderr, &["chart: could not render", "pick a mode"]);
}

#[test]
fn a_disabled_subchart_stays_disabled_when_another_dependency_is_left_out() {
    let scratch = chart(
        "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.invalid'},
          {name: extra, version: 1.0.0, condition: extra.enabled}]",
    );
    scratch.write("chart/charts/extra/Chart.yaml", "{apiVersion: v2, name: extra, version: 1.0.0}");
    scratch.write("chart/charts/extra/templates/grant.yaml", extra_grant(FINALIZERS_RULE));
    for (enabled, code) in [(false, 1), (true, 0)] {
        scratch.write("chart/values.yaml", format!("extra: {{enabled: {enabled}}}"));
        assert_eq!(with_tools(&scratch, "lint .").code, code);
    }
}

#[test]
fn a_schema_is_not_fetched() {
    let (scratch, server) = (chart(""), TcpListener::bind("127.0.0.1:0").unwrap());
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/schema.json", server.local_addr().unwrap());
    scratch.write("chart/values.schema.json", json!({"$ref": url}).to_string());
    assert_eq!(with_tools(&scratch, "lint .").code, 1);
    assert!(server.accept().is_err());
}

#[test]
fn a_defect_is_reported_once_with_its_install_methods_and_few_notes() {
    let scratch = chart("");
    let named = with_rule("").replace("name: manager,", "name: '{{ .Release.Name }}-manager',");
    scratch.write("chart/templates/all.yaml", named);
    scratch.write("deploy/all.yaml", with_rule(""));
    let report = with_tools(&scratch, "lint . -o json").json();
    assert_eq!(each(&report, "/installMethods"), [r#"["chart","deploy/all.yaml"]"#]);
    assert_eq!(each(&report, "/grants/1/user"), ["system:serviceaccount:cache:manager"]);
    let note = "`release-name` in an account's name stands for the name of your Helm release";
    assert_eq!(report["notes"], json!([note]));
    let verbose = with_tools(&scratch, "lint . --verbose");
    assert_mentions(&verbose.stdout, &["= install methods: chart, deploy/all.yaml"]);
    assert_mentions(&verbose.stderr, &["chart/Chart.yaml: rendered with the default values"]);

    // Accepting it in one method leaves it in the other.
    scratch.write(
        ".ownerrefs.yaml",
        "accept: [{rule: missingFinalizersRule, file: chart, reason: Old.}]",
    );
    assert_eq!(each(&with_tools(&scratch, "lint . -o json").json(), "/file"), ["deploy/all.yaml"]);
}
