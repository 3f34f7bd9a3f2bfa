//! The chart and the Kustomize variants, without a cluster.

use std::collections::BTreeMap;

use devhost::{admission::Policy, calls::Host, metadata::Metadata};
use kubewarden_policy_sdk::crd::policies::ClusterAdmissionPolicy;
use owner_references_policy::policy::{Rule, Settings, settings::Mode};
use serde_json::{Value, json};
use system_tests::{
    MODULE,
    chart::{
        VARIANTS, helm_template, kustomize, only, policies, refusal_of, released_chart, render,
        render_chart, render_values,
    },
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

fn mode_in(settings: &Value, rule: Rule) -> Mode {
    Settings::from_value(settings.clone()).unwrap().mode(rule)
}

#[test]
fn the_variants_are_what_the_chart_renders() {
    let sorted = |mut objects: Vec<Value>| {
        objects.sort_by_key(Value::to_string);
        objects
    };
    for variant in VARIANTS {
        let [shipped, rendered] =
            [kustomize(variant), render(variant, json!({}))].map(|mut objects| {
                objects
                    .iter_mut()
                    .filter_map(|it| it.pointer_mut("/spec/module"))
                    .for_each(|it| *it = Value::Null);
                sorted(objects)
            });
        assert_eq!(shipped, rendered, "{variant}");
    }
    assert_eq!(sorted(kustomize("guard")), sorted(render("guard", json!({}))));
    output(command("helm").args(["lint", "--strict", "deploy/chart", "--set=engine=kubernetes"]));
}

#[test]
fn policies_load_into_the_sdk_and_their_settings_into_the_module() {
    for variant in VARIANTS {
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
                mutating.push(
                    loaded.mutating && policy["spec"]["matchConditions"][0]["name"] != "never",
                );
                let host = Host::disconnected();
                Policy::new(&MODULE, loaded.settings.0, host).validate_settings().unwrap();
            }
            assert_eq!(mutating.contains(&true), variant == "repair");
        }
    }
}

#[test]
fn a_rule_on_warn_is_only_in_a_policy_that_cannot_refuse() {
    for variant in ["warn", "enforce"] {
        for settings in [json!({}), every_setting()] {
            let objects = render_values(
                &json!({"variant": variant, "settings": settings, "failurePolicy": "Fail"}),
            );
            for &rule in Rule::ALL {
                let specs = policies(&objects).map(|policy| &policy["spec"]);
                let having: Vec<_> =
                    specs.filter(|spec| mode_in(&spec["settings"], rule) != Mode::Ignore).collect();
                let mode = mode_in(&settings, rule);
                let found = having.iter().map(|spec| {
                    json!([spec["settings"][rule.id()], spec["mode"], spec["failurePolicy"]])
                });
                let expected = match mode {
                    Mode::Ignore => None,
                    Mode::Deny if variant == "enforce" => Some(json!(["deny", "protect", "Fail"])),
                    _ => Some(json!(["warn", "monitor", "Ignore"])),
                };
                assert_eq!(
                    found.collect::<Vec<_>>(),
                    Vec::from_iter(expected),
                    "{variant} {rule:?}"
                );
            }
        }
    }
}

/// Kubewarden's controller refuses a policy that moves to another server, or from protect to monitor.
#[test]
fn every_install_can_be_applied_over_every_other() {
    let dedicated = |variant| {
        render_values(&json!({"variant": variant, "policyServer": {"create": true, "image": "i"}}))
    };
    let scoped = render_values(&json!({"variant": "repair", "enforcedNamespaces": ["a"]}));
    let installs = [
        VARIANTS.map(|it| render_chart(&released_chart(3), &json!({"variant": it}))),
        VARIANTS.map(kustomize),
        VARIANTS.map(dedicated),
    ]
    .concat();
    let mut fixed = BTreeMap::new();
    for policy in installs.iter().chain([&scoped]).flat_map(|objects| policies(objects)) {
        let (name, spec) = (text(&policy["metadata"]["name"]), &policy["spec"]);
        let own = json!([spec["policyServer"], spec["mode"], spec["mutating"]]);
        assert_eq!(*fixed.entry(name).or_insert(own.clone()), own, "{name}");
    }
    // Without pruning too, `warn` replaces the policy that refuses.
    let warn = kustomize("warn");
    let replaced = policies(&warn).find(|policy| policy["metadata"]["name"] == "owner-references");
    assert_eq!(replaced.unwrap()["spec"]["matchConditions"][0]["expression"], "false");
}

#[test]
fn released_values_keep_their_meaning() {
    let values = yaml(&testkit::read("policy-tests/released/values-1.yaml"));
    let (objects, stored) =
        (render_values(&values), Settings::from_value(values["settings"].clone()).unwrap());
    let mut on = BTreeMap::new();
    for spec in policies(&objects).map(|policy| &policy["spec"]) {
        let expected = yaml(
            "module: registry://registry.example.com/policies/owner-references-policy:v0.1.0
policyServer: platform
failurePolicy: Ignore
timeoutSeconds: 2
timeoutEvalSeconds: 2
namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}",
        );
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(spec[key], *value, "{key}");
        }
        let mut settings = spec["settings"].clone();
        // These values pin the first release's module, which stops its server on a key that it does not know.
        let is_known = |key: &String| values["settings"].get(key).is_some();
        assert!(settings.as_object().unwrap().keys().all(is_known), "{settings}");
        for &rule in Rule::ALL {
            let mode = mode_in(&settings, rule);
            on.extend((mode != Mode::Ignore).then_some((rule, mode)));
            settings[rule.id()] = values["settings"][rule.id()].clone();
        }
        assert_eq!(Settings::from_value(settings).unwrap(), stored);
    }
    let stored_modes = Rule::ALL.iter().map(|&rule| (rule, stored.mode(rule)));
    assert_eq!(on, stored_modes.filter(|(_, mode)| *mode != Mode::Ignore).collect());
    assert_eq!(only(&objects, "ClusterRoleBinding")["subjects"][0]["name"], "platform-server");

    // `helm upgrade --reuse-values` passes the old defaults, which lack every newer key.
    let newer = [
        "engine",
        "enforcedNamespaces",
        "flowSchema",
        "skipResources",
        "readableKinds",
        "onlyListedResources",
        "backgroundAudit",
        "gatekeeper",
        "policyServer.create",
        "policyServer.spec",
    ];
    let unset = newer.map(|key| format!("--set={key}=null"));
    assert_eq!(
        testkit::documents(&helm_template(&values, |helm| output(helm.args(unset)))),
        objects
    );
}

#[test]
fn a_policy_server_of_its_own_has_two_replicas_a_budget_and_the_grants() {
    let server = json!({"create": true, "image": "i", "spec": {"verificationConfig": "keys"}});
    let objects = render_values(&json!({"variant": "enforce", "policyServer": server}));
    let (server, account) =
        (only(&objects, "PolicyServer"), &only(&objects, "ServiceAccount")["metadata"]["name"]);
    let spec = &server["spec"];
    assert_eq!(
        json!([spec["replicas"], spec["maxUnavailable"], spec["verificationConfig"]]),
        json!([2, 1, "keys"])
    );
    assert!(
        policies(&objects)
            .all(|policy| policy["spec"]["policyServer"] == server["metadata"]["name"])
    );
    assert_eq!(spec["serviceAccountName"], *account);
    assert_eq!(only(&objects, "ClusterRoleBinding")["subjects"][0]["name"], *account);
    assert_eq!(
        only(&objects, "FlowSchema")["spec"]["rules"][0]["subjects"][0]["serviceAccount"]["name"],
        *account
    );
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
fn deletions_are_registered_only_for_the_rules_on_them() {
    for engine in ["kubewarden", "kubernetes"] {
        let rendered = |settings| {
            let values = json!({"engine": engine, "variant": "enforce", "settings": settings});
            json!(render_values(&values)).to_string()
        };
        let parts = [r#"["DELETE"]"#, "persistentvolumeclaims\"]", "owner-references-guard"];
        assert_eq!(parts.map(|part| rendered(json!({})).contains(part)), [false; 3]);
        assert_mentions(&rendered(json!({"cascadingDeletion": "deny"})), &parts);
    }
}

#[test]
fn bad_values_are_refused_by_name() {
    for (values, cause) in [
        ("variant: audit", "variant"),
        ("settings: {blockOwnerDeletion: false}", "blockOwnerDeletion"),
        ("settings: {exempts: {}}", "exempts"),
        ("{variant: enforce, settings: {blockOwnerDeletion: mutate}}", "set variant to repair"),
        ("settings: {verifyOwners: [{apiVersion: a.io/v1, kind: A}]}", "settings.ownerKinds"),
        (
            "settings: {cascadingDeletion: deny, protectedKinds: [{apiVersion: a.io/v1, kind: A}]}",
            "settings.protectedKinds: also list a.io/v1 A in settings.ownerKinds",
        ),
        ("{engine: kubernetes, backgroundAudit: true}", "only Kubewarden has the audit scanner"),
        ("skipResources: [Pods]", "skipResources"),
        ("namespaceSelector: {matchLabels: {a: b}}", "matchLabels"),
        (
            "module: {repository: registry.example.com/owner-references-policy}",
            "no registry is set",
        ),
        ("module: {repository: 'r.test:5000/p:v1'}", "holds a tag or digest"),
        ("module: {repository: 'r.test/p@sha256:00'}", "holds a tag or digest"),
        ("module: {repository: 'registry://r.test/p'}", "leave out the scheme"),
        ("{timeoutSeconds: 5, timeoutEvalSeconds: 6}", "at most timeoutSeconds"),
        ("policyServer: {create: true}", "policyServer.image"),
        ("{engine: kubernetes, settings: {claimsInUse: warn}}", "settings.claimsInUse"),
        (
            "{engine: kubernetes, settings: {verifyOwners: [{apiVersion: v1, kind: Pod}]}}",
            "settings.verifyOwners",
        ),
        ("{engine: kubernetes, settings: {listCrds: true}}", "settings.listCrds"),
        (
            "{engine: kubernetes, settings: {statefulSetController: someone}}",
            "settings.statefulSetController",
        ),
        ("{engine: kubernetes, variant: repair}", "needs MutatingAdmissionPolicy"),
        ("engine: gatekeeper", "gatekeeper.image.repository"),
        ("{engine: gatekeeper, gatekeeper: {image: {repository: r.test/p}}}", "either secretName"),
        (
            "{engine: gatekeeper, gatekeeper: {image: {repository: r.test/p}, tls: {secretName: s}}}",
            "caBundle",
        ),
        (
            "{engine: gatekeeper, variant: repair, gatekeeper: {image: {repository: r.test/p}, \
             tls: {secretName: s, caBundle: '-----BEGIN CERTIFICATE-----'}}}",
            "cannot change owner references",
        ),
    ] {
        assert_mentions(&refusal_of(&yaml(values)), &[cause]);
    }
}

#[test]
fn a_digest_pins_the_module() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let rendered = helm_template(
        &json!({"module": {"repository": "r.example:5000/p", "digest": digest}}),
        output,
    );
    assert_mentions(&rendered, &[format!("registry://r.example:5000/p@{digest}")]);
}

#[test]
fn the_module_carries_its_metadata() {
    let metadata = Metadata::of(
        &std::fs::read(testkit::process::fresh_module("annotated-policy.wasm")).unwrap(),
    )
    .unwrap()
    .unwrap();
    assert_eq!(metadata.protocol_version.as_deref(), Some("v1"));
    assert!(metadata.mutating && metadata.background_audit);
    assert_eq!(metadata.annotations["io.kubewarden.policy.version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        metadata.annotations["io.kubewarden.policy.usage"],
        testkit::read("docs/settings.md")
    );
}
