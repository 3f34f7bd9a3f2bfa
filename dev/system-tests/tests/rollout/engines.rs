//! What Kubernetes' own policies, and the manifests of version 0.1.0, leave in a log without bodies.

use serde_json::json;
use system_tests::{
    admission_policies::AdmissionPolicies,
    chart::{released, render_values},
    installation::Installation,
};
use testkit::{control_plane::Plugin, objects::set_references};

use crate::{Farm, grants, reconciles, writes_at};

#[test]
fn each_engines_warnings_and_refusals_name_the_grants() {
    let farm = Farm::start(Plugin::Off, &writes_at("Metadata"));
    let kinds = testkit::yaml(&String::from_utf8(farm.shell("ownerrefs kinds").stdout).unwrap());
    let assert_logged = |name: &str, is_admitted: bool| {
        let api = farm.operator(name, &["busy"], &reconciles("herds"));
        let service = farm.service(name, "Herd", "busy");
        assert_eq!(api.create(&service).is_ok(), is_admitted, "{name}");
        farm.plane.api.ensure(std::slice::from_ref(&service));
        assert_eq!(api.patch(&service, "", &set_references(&[])).is_ok(), is_admitted, "{name}");
        let report =
            farm.report(&format!("grep ops:{name} audit.log | ownerrefs lint --audit-log -"));
        let missing =
            ["herds/finalizers update", "services delete"].map(|it| format!("{name} busy {it}"));
        assert_eq!(grants(&report), missing, "{report:#}");
    };
    for variant in ["warn", "enforce"] {
        let values =
            json!({"engine": "kubernetes", "variant": variant, "settings": kinds["settings"]});
        let policies = AdmissionPolicies::new(&farm.plane.api, &render_values(&values));
        assert_logged(&format!("native-{variant}"), variant == "warn");
        drop(policies);
    }
    let _released = Installation::new(&farm.plane, &released("warn"));
    assert_logged("released", true);
}
