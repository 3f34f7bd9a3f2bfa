//! Upgrades with real Helm, which applies on the server's side.

use serde_json::Value;
use system_tests::chart::{CHART, helm, released_chart};
use testkit::{
    control_plane::{ADMIN, ControlPlane, Plugin},
    documents,
    process::{command, output},
    yaml,
};

use crate::{engine::Engine, on_each_engine};

const VALUES: &str = "
variant: enforce
enforcedNamespaces: [shop]
skipResources: [pods/status]
namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}
settings:
  blockOwnerDeletion: warn
  changeOwners: warn
  claimTemplates: deny
  invalidOwners: deny
  finalizers: deny
  claimsInUse: deny
  onHostError: allow
  exempt: {users: [ann], groups: [admins], namespaces: [dev]}
  ownerKinds: [{apiVersion: zoo.example.com/v1, kind: Mouse, resource: mice, namespaced: true}]
  listCrds: false
  verifyOwners: [{apiVersion: v1, kind: Secret}]
  guardedFinalizers: [example.com/backup]
  statefulSetController: system:serviceaccount:other:controller
  cascadingDeletion: deny
  crdDeletion: warn
  protectedKinds: [{apiVersion: v1, kind: Secret}]
  disposableOwners: [{apiVersion: batch/v1, kind: Job}]
  claimProtectionControllers: [someone]";

/// The fields that follow from the settings, and that the API server fills with no defaults.
const COMPARED: [&str; 8] = [
    "/data",
    "/rules",
    "/spec/contextAwareResources",
    "/spec/match",
    "/spec/matchConditions",
    "/spec/parameters",
    "/spec/settings",
    "/spec/variables",
];

/// Installs or upgrades a release, and checks that the cluster then has what the chart rendered.
fn upgrade(plane: &ControlPlane, chart: &str, values: &Value) {
    run(plane, &["upgrade", "--install", "policy", chart], values);
}

fn run(plane: &ControlPlane, arguments: &[&str], values: &Value) {
    let release = helm(&[arguments, &["--output=json"]].concat(), values, |helm| {
        output(
            helm.env("KUBECONFIG", plane.kubeconfig(ADMIN))
                .env("KUBECACHEDIR", plane.file("cache")),
        )
    });
    let release: Value = serde_json::from_str(&release).unwrap();
    for object in documents(testkit::text(&release["manifest"])) {
        let stored = plane.api.get(&object).ok();
        for field in COMPARED {
            assert_eq!(stored.pointer(field), object.pointer(field), "{field} under {values}");
        }
    }
}

#[test]
fn the_values_of_each_release_upgrade_in_place() {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&[Engine::Kubewarden.stand_ins(), Engine::Gatekeeper.stand_ins()].concat());
    plane.api.ensure(&[testkit::cases::namespace("policies")]);
    for version in 1..=3 {
        let stored = yaml(&testkit::read(&format!("policy-tests/released/values-{version}.yaml")));
        upgrade(&plane, &released_chart(version), &stored);
        // This passes the old chart's defaults too, and none of today's.
        run(&plane, &["upgrade", "policy", CHART, "--reuse-values"], &stored);
        upgrade(&plane, CHART, &stored);
        output(
            command("helm")
                .args(["uninstall", "policy"])
                .env("KUBECONFIG", plane.kubeconfig(ADMIN)),
        );
    }
}

fn an_upgrade_takes_each_setting_away(engine: Engine) {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&engine.stand_ins());
    let mut values = yaml(VALUES);
    let keys = |values: &Value, pointer: &'static str| {
        let keys = values.pointer(pointer).unwrap().as_object().unwrap().keys();
        Vec::from_iter(keys.map(|key| (pointer, key.clone())))
    };
    let schema = yaml(&testkit::read("settings.schema.json"));
    assert_eq!(keys(&values, "/settings").len(), keys(&schema, "/properties").len());
    if engine == Engine::Kubernetes {
        json_patch::merge(&mut values, &yaml("settings: {claimsInUse: null, verifyOwners: null}"));
    }
    let upgrade = |values: &Value| upgrade(&plane, CHART, &engine.values(values));
    upgrade(&values);
    let others =
        ["skipResources", "enforcedNamespaces", "namespaceSelector"].map(|key| ("", key.into()));
    let steps = [others.into(), keys(&values, "/settings/exempt"), keys(&values, "/settings")];
    for (parent, key) in steps.concat() {
        values.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(&key);
        upgrade(&values);
    }
}
on_each_engine!(an_upgrade_takes_each_setting_away);
