//! Real Helm, which applies on the server's side, takes each setting away again.

use serde_json::{Value, json};
use system_tests::chart::{CHART, helm, only};
use testkit::{
    control_plane::{ADMIN, ControlPlane, Plugin},
    documents,
    process::output,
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

/// The CustomResourceDefinitions of the engine. Gatekeeper gives a constraint the schema of its template.
fn stand_ins(engine: Engine) -> Vec<Value> {
    let read = |name| {
        documents(&testkit::read(&format!("dev/system-tests/tests/manual/stand-ins/{name}.yaml")))
    };
    match engine {
        Engine::Kubernetes => Vec::new(),
        Engine::Kubewarden => read("kubewarden"),
        Engine::Gatekeeper => {
            let (mut objects, rendered) = (read("gatekeeper"), engine.render(&json!({})));
            let template = &only(&rendered, "ConstraintTemplate")["spec"]["crd"]["spec"];
            let crd =
                objects.iter_mut().find(|it| it["spec"]["names"]["kind"] == "OwnerReferences");
            crd.unwrap()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = json!({"spec": {
                "type": "object", "x-kubernetes-preserve-unknown-fields": true,
                "properties": {"parameters": template["validation"]["openAPIV3Schema"]},
            }});
            objects
        }
    }
}

fn an_upgrade_takes_each_setting_away(engine: Engine) {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&stand_ins(engine));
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
    let upgrade = |values: &Value| {
        let arguments = ["upgrade", "--install", "policy", CHART, "--output=json"];
        let release = helm(&arguments, &engine.values(values), |helm| {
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
    };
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
