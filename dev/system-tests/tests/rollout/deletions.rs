//! What the rules on deletions leave in a log while they only warn.

use serde_json::json;
use system_tests::chart::render_values;
use testkit::{
    admission_policies::AdmissionPolicies,
    control_plane::Plugin,
    items,
    objects::{claim, owned},
    text, until,
};

use crate::{Farm, page};

#[test]
fn the_cascades_that_deny_would_stop_are_listed() {
    let mut farm = Farm::start(Plugin::Off, &page::audit_policy());
    farm.plane.start_controllers();
    let api = &farm.plane.api;
    let settings = json!({"cascadingDeletion": "warn", "crdDeletion": "warn"});
    let values = json!({"engine": "kubernetes", "variant": "warn", "settings": settings});
    let _policies = AdmissionPolicies::new(api, &render_values(&values));
    let owner = testkit::objects::config_map("busy", "owner");
    let reference = [testkit::cases::reference_to(&api.create(&owner).ok(), false)];
    let bound = |namespace: &str, name: &str| {
        let mut claim = claim(namespace, name);
        claim["spec"]["volumeName"] = name.into();
        claim
    };
    let dependents = ["a", "b"].map(|name| owned(bound("busy", name), &reference));
    api.ensure(&dependents);
    api.ensure(&[bound("busy", "named"), bound("quiet", "c")]);

    api.delete(&bound("busy", "named"), "Background").ok();
    api.delete(&owner, "Background").ok();
    api.send("DELETE", &api.collection(&bound("quiet", "c")), &json!({})).ok();
    api.delete(&farm.definitions[0], "Background").ok();
    until("the claims to go", || api.list("v1", "PersistentVolumeClaim", "busy").is_empty());

    let report = farm.report("ownerrefs lint --audit-log audit.log");
    let mut messages: Vec<_> =
        items(&report["findings"]).iter().map(|it| text(&it["message"])).collect();
    messages.sort_unstable();
    assert_eq!(
        messages,
        [
            r#"cascadingDeletion would refuse 1 deletion of persistentvolumeclaims by admin, in "quiet""#,
            r#"cascadingDeletion would refuse 2 deletions of persistentvolumeclaims by system:serviceaccount:kube-system:generic-garbage-collector, in "busy""#,
            "crdDeletion would refuse 1 deletion of customresourcedefinitions.apiextensions.k8s.io by admin",
        ]
    );
    farm.assert_every_export_agrees("");
}
