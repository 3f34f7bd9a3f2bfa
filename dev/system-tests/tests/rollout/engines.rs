//! What Kubernetes' own policies leave in a log without bodies.

use serde_json::json;
use system_tests::chart::render_values;
use testkit::{
    admission_policies::AdmissionPolicies,
    control_plane::Plugin,
    items,
    objects::{owned, set_references},
};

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
}

#[test]
fn with_no_engine_one_warned_write_names_every_grant_even_for_guessed_kinds() {
    let farm = Farm::start(Plugin::Off, &writes_at("Metadata"));
    let install = |variant: &str| {
        let values = json!({"engine": "kubernetes", "variant": variant});
        AdmissionPolicies::new(&farm.plane.api, &render_values(&values))
    };
    let api = farm.operator("op", &["busy"], &reconciles("herds"));
    let owners = ["Herd", "Barn"].map(|kind| farm.reference(kind, "busy"));
    let service = |name: &str| owned(farm.service(name, "Herd", "busy"), &owners);

    // The warning is about a write that leaves no object, so that only the log can tell of it.
    let warn = install("warn");
    api.dry_run().create(&service("warned")).ok();
    drop(warn);
    let missing = ["op busy barns/finalizers update", "op busy herds/finalizers update"];
    let live = "ownerrefs lint --live --audit-log audit.log";
    let without_roles = farm.report("ownerrefs lint --audit-log audit.log --likelihood possible");
    assert_eq!(grants(&without_roles), missing);
    assert_eq!(grants(&farm.report(&format!("{live} --likelihood certain"))), missing);
    farm.shell(&format!("{live} -o rbac > grants.yaml"));

    let _enforce = install("enforce");
    assert!(!api.create(&service("refused")).is_ok());
    farm.assert_every_export_agrees("");
    let owners = farm.report("ownerrefs kinds --owners-only");
    assert_eq!(owners["settings"]["ownerKinds"], json!([]));
    farm.apply("grants.yaml");
    api.create(&service("admitted")).ok();
    let owners = farm.report("ownerrefs kinds --owners-only");
    assert_eq!(items(&owners["settings"]["ownerKinds"]).len(), 2);
    let last = farm.shell(live);
    assert!(last.status.success(), "{}", String::from_utf8_lossy(&last.stdout));
}
