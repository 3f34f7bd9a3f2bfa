//! The chart and the Kustomize variants, without a cluster.

use devhost::{admission::Policy, calls::Host, metadata::Metadata};
use kubewarden_policy_sdk::crd::policies::ClusterAdmissionPolicy;
use serde_json::{Value, json};
use system_tests::{
    MODULE,
    chart::{VARIANTS, helm_template, kustomize, policies, render},
};
use testkit::{
    assert_mentions, items,
    process::{command, output},
    text, yaml,
};

fn every_setting() -> Value {
    yaml(
        "
        blockOwnerDeletion: deny
        changeOwners: ''
        claimTemplates: deny
        invalidOwners: deny
        finalizers: deny
        claimsInUse: deny
        onHostError: allow
        exempt: {users: ['a*'], groups: [], namespaces: [dev]}
        ownerKinds: [{apiVersion: zoo.example.com/v1, kind: Mouse, resource: mice, namespaced: true}]
        listCrds: false
        verifyOwners: [{apiVersion: zoo.example.com/v1, kind: Mouse}, {apiVersion: v1, kind: Secret}]
        guardedFinalizers: [example.com/backup]
        statefulSetController: system:kube-controller-manager
        claimProtectionControllers: [someone]",
    )
}

#[test]
fn the_variants_are_what_the_chart_renders() {
    let sorted = |mut objects: Vec<Value>| {
        objects.sort_by_key(Value::to_string);
        objects
    };
    for variant in VARIANTS {
        assert_eq!(sorted(kustomize(variant)), sorted(render(variant, json!({}))), "{variant}");
    }
    output(command("helm").args(["lint", "--strict", "deploy/chart"]));
}

#[test]
fn policies_load_into_the_sdk_and_their_settings_into_the_module() {
    for (variant, expected) in
        [("warn", &[false][..]), ("enforce", &[false]), ("repair", &[false, true])]
    {
        for settings in [json!({}), every_setting()] {
            let mut mutating = Vec::new();
            for policy in policies(&render(variant, settings)) {
                let loaded = serde_json::from_value::<ClusterAdmissionPolicy>(policy.clone())
                    .unwrap()
                    .spec
                    .unwrap();
                // A key that the SDK does not know would be lost here.
                let kept = serde_json::to_value(&loaded).unwrap();
                for (key, value) in policy["spec"].as_object().unwrap() {
                    assert_eq!(kept[key], *value, "{key}");
                }
                assert_eq!(policy["spec"]["backgroundAudit"], false);
                mutating.push(loaded.mutating);
                let host = Host::disconnected();
                Policy { module: &MODULE, settings: loaded.settings.0, mutating: false, host }
                    .validate_settings()
                    .unwrap();
            }
            assert_eq!(mutating, expected, "{variant}");
        }
    }
}

#[test]
fn warn_never_denies() {
    let objects = render("warn", every_setting());
    let spec = &policies(&objects).next().unwrap()["spec"];
    assert_eq!(spec["failurePolicy"], "Ignore");
    for rule in owner_references_policy::finding::Rule::ALL {
        assert_eq!(spec["settings"][rule.id()], "warn");
    }
}

#[test]
fn rbac_grants_only_what_the_settings_use() {
    let granted = |settings| {
        let role = render("enforce", settings)
            .into_iter()
            .find(|object| object["kind"] == "ClusterRole")
            .unwrap();
        let words = |list: &Value| items(list).iter().map(text).collect::<Vec<_>>().join(",");
        let rules = items(&role["rules"]).iter().map(|rule| {
            format!(
                "{} {}.{}",
                words(&rule["verbs"]),
                words(&rule["resources"]),
                words(&rule["apiGroups"])
            )
        });
        rules.collect::<Vec<_>>()
    };
    let (reviews, services) = (
        "create subjectaccessreviews.authorization.k8s.io",
        "get apiservices.apiregistration.k8s.io",
    );
    assert_eq!(
        granted(json!({})),
        [reviews, "get,list,watch customresourcedefinitions.apiextensions.k8s.io", services]
    );
    assert_eq!(
        granted(every_setting()),
        [
            reviews,
            "get customresourcedefinitions.apiextensions.k8s.io",
            services,
            "get,list,watch pods.",
            "get mice.zoo.example.com",
            "get secrets."
        ]
    );
}

#[test]
fn bad_values_are_refused_by_name() {
    for (values, cause) in [
        ("variant: audit", "variant"),
        ("settings: {blockOwnerDeletion: false}", "blockOwnerDeletion"),
        ("settings: {exempts: {}}", "exempts"),
        ("{variant: enforce, settings: {blockOwnerDeletion: mutate}}", "set variant to repair"),
        ("settings: {verifyOwners: [{apiVersion: a.io/v1, kind: A}]}", "settings.ownerKinds"),
        ("namespaceSelector: {matchLabels: {a: b}}", "matchLabels"),
    ] {
        let refused = helm_template(&yaml(values), |helm| helm.output().unwrap());
        assert!(!refused.status.success(), "{values}");
        assert_mentions(&String::from_utf8_lossy(&refused.stderr), &[cause]);
    }
}

#[test]
fn a_digest_pins_the_module() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let rendered =
        helm_template(&json!({"module": {"repository": "r.example/p", "digest": digest}}), output);
    assert_mentions(&rendered, &[format!("registry://r.example/p@{digest}")]);
}

#[test]
fn the_module_carries_its_metadata() {
    let metadata = Metadata::of(&std::fs::read(testkit::path("annotated-policy.wasm")).unwrap())
        .unwrap()
        .unwrap();
    assert_eq!(metadata.protocol_version.as_deref(), Some("v1"));
    assert!(metadata.mutating && !metadata.background_audit);
    assert_eq!(metadata.annotations["io.kubewarden.policy.version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        metadata.annotations["io.kubewarden.policy.usage"],
        testkit::read("docs/settings.md")
    );
}
