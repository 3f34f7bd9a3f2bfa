//! The chart's values `onlyListedResources` and `backgroundAudit`, which both name their resources.

use serde_json::{Value, json};
use system_tests::{
    chart::{policies, render_values},
    installation::Installation,
};
use testkit::{
    admission_policies::AdmissionPolicies,
    cases::definition,
    control_plane::{ControlPlane, Plugin},
    items,
    objects::*,
    text, yaml,
};

const VALUES: &str = "
variant: enforce
onlyListedResources: true
skipResources: [serviceaccounts]
policyServer: {image: policy-server}
settings:
  cascadingDeletion: deny
  crdDeletion: deny
  ownerKinds: [{apiVersion: example.com/v1, kind: Widget, resource: widgets, namespaced: true}]";

fn start() -> ControlPlane {
    let plane = ControlPlane::start(Plugin::Off);
    let kinds = ["kind: Widget, plural: widgets", "kind: Gadget, plural: gadgets"];
    plane.api.ensure(&kinds.map(|it| definition(&yaml(&format!("{{group: example.com, {it}}}")))));
    plane
}

/// Discovery has no entry for a wildcard, so this fails on one too.
fn assert_served(plane: &ControlPlane, rules: &Value) {
    for rule in items(rules) {
        let [group, version] = ["apiGroups", "apiVersions"].map(|key| text(&rule[key][0]));
        let api = if group.is_empty() { "api".into() } else { format!("apis/{group}") };
        let served = plane.api.get_path(&format!("/{api}/{version}")).ok();
        for resource in items(&rule["resources"]) {
            assert!(items(&served["resources"]).iter().any(|it| it["name"] == *resource), "{rule}");
        }
    }
}

#[test]
fn only_the_listed_resources_are_checked_and_no_rule_has_a_wildcard() {
    let plane = start();
    let user = tenant(&plane.api, "shop", &[rule("*", "*", &["create"])]);
    let user = user.dry_run();
    for engine in ["kubewarden", "kubernetes"] {
        let mut values = yaml(VALUES);
        values["engine"] = engine.into();
        let objects = render_values(&values);
        for spec in objects.iter().map(|it| &it["spec"]) {
            assert_served(&plane, &spec["matchConstraints"]["resourceRules"]);
            assert_served(&plane, &spec["matchResources"]["resourceRules"]);
        }
        policies(&objects).for_each(|policy| assert_served(&plane, &policy["spec"]["rules"]));

        let _installed: Box<dyn Send> = match engine {
            "kubewarden" => Box::new(Installation::new(&plane, &objects)),
            _ => Box::new(AdmissionPolicies::new(&plane.api, &objects)),
        };
        for (api_version, kind, is_checked) in [
            ("v1", "ConfigMap", true),
            ("example.com/v1", "Widget", true),
            ("v1", "ServiceAccount", false),
            ("example.com/v1", "Gadget", false),
            ("coordination.k8s.io/v1", "Lease", false),
        ] {
            let dependent = object(api_version, kind, "shop", "d");
            let reply = user.create(&owned(dependent, &[blocking("apps/v1", "Deployment", "web")]));
            assert_eq!(reply.code, if is_checked { 403 } else { 201 }, "{engine} {kind}");
        }
    }
}

/// The scanner skips a policy that names a wildcard, or a resource that is not served.
#[test]
fn the_scanners_policy_fails_a_stored_fault_and_is_shown_no_write() {
    let plane = start();
    assert_served(&plane, &yaml(&testkit::read("metadata.yml"))["rules"]);
    let objects = render_values(&json!({"variant": "warn", "backgroundAudit": true}));
    let scanned =
        Vec::from_iter(policies(&objects).filter(|it| it["spec"]["backgroundAudit"] == true));
    let [policy] = scanned[..] else { panic!("{scanned:?}") };
    assert_served(&plane, &policy["spec"]["rules"]);

    let mut installed = Installation::new(&plane, &objects);
    installed.register_only(&plane, std::slice::from_ref(policy));
    let faulty = owned(object("v1", "Namespace", "", "n"), &[blocking("v1", "Service", "db")]);
    let before = installed.reviews();
    let stored = plane.api.create(&faulty).ok();
    assert_eq!(installed.reviews(), before);

    let request = json!({
        "uid": "u", "operation": "CREATE", "name": "n", "userInfo": {}, "object": stored,
        "kind": {"version": "v1", "kind": "Namespace"}, "resource": {"version": "v1", "resource": "Namespace"},
    });
    let path = format!("/audit/{}", text(&policy["metadata"]["name"]));
    let answer = installed.host.send("POST", &path, &json!({"request": request})).ok();
    assert_eq!(answer["response"]["status"]["code"], 403, "{answer}");
}
