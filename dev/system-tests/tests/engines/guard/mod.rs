//! `cascadingDeletion` and `crdDeletion`, beside the real garbage collector and namespace controller.

mod graphs;
mod stories;

use std::fs;

use serde_json::{Value, json};
use testkit::{
    api::Api,
    cases::{definition, namespace, reference_to},
    control_plane::{ControlPlane, Plugin},
    objects::{claim, owned, rule},
    text, until, yaml,
};

use crate::{
    engine::{Engine, Installed},
    on_each_engine,
};

const LABEL: &str = "owner-references-policy/protect";

const VALUES: &str = "
variant: enforce
readableKinds: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: db.example.com/v1, kind: Backup}]
settings:
  cascadingDeletion: deny
  crdDeletion: deny
  exempt: {users: [hasty, 'system:serviceaccount:kube-system:*'], groups: ['system:serviceaccounts'], namespaces: [scratch]}
  ownerKinds: [{apiVersion: db.example.com/v1, kind: Backup, resource: backups, namespaced: true}]";

fn crd(kind: &str) -> Value {
    definition(
        &json!({"group": "db.example.com", "kind": kind, "plural": kind.to_lowercase() + "s"}),
    )
}

fn labelled(mut object: Value, protect: bool) -> Value {
    object["metadata"]["labels"] = json!({LABEL: protect.to_string()});
    object
}

/// No provisioner runs, so the claim names its volume from the start.
fn bound_claim(namespace: &str, name: &str, owners: &[&Value]) -> Value {
    let references = Vec::from_iter(owners.iter().map(|owner| reference_to(owner, false)));
    let mut claim = owned(claim(namespace, name), &references);
    claim["spec"]["volumeName"] = format!("{namespace}-{name}").into();
    claim
}

struct Guarded {
    engine: Engine,
    admin: Api,
    /// An exempt user, who is never stopped at the top of a cascade.
    hasty: Api,
    installed: Installed,
    plane: ControlPlane,
}

impl Guarded {
    fn start(engine: Engine) -> Self {
        let policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
            rules: [{level: Metadata, verbs: [delete, deletecollection]}]}";
        let (policy, flags) = (yaml(policy).to_string(), ["--audit-log-path=audit.log"]);
        let mut plane =
            ControlPlane::start_with_file(Plugin::Off, "--audit-policy-file", &policy, &flags);
        // The garbage collector learns of later kinds only every 30 s.
        plane.api.ensure(&["Cluster", "Pooler", "Backup"].map(crd));
        stories::install_chart(&plane);
        plane.start_controllers();
        plane.api.grant("hasty", None, &[rule("*", "*", &["*"])]);
        let installed = engine.install(&plane, &yaml(VALUES));
        let (admin, hasty) = (plane.api.clone(), plane.api.acting_as("hasty"));
        Self { engine, admin, hasty, installed, plane }
    }

    fn create(&self, object: &Value) -> Value {
        self.admin.ensure(&[namespace(text(&object["metadata"]["namespace"]))]);
        self.admin.create(object).ok()
    }

    /// Waits until a controller has tried to delete `object`, and checks that it is untouched.
    #[track_caller]
    fn assert_kept(&self, object: &Value) {
        let [namespace, name] = ["namespace", "name"].map(|key| text(&object["metadata"][key]));
        let parts = [
            &format!(r#"\"{name}\" is protected, and goes only by a DELETE that names it"#),
            &format!("/namespaces/{namespace}/"),
            r#""username":"system:serviceaccount:kube-system:"#,
        ];
        until(&format!("a controller to be refused {namespace}/{name}"), || {
            let log = fs::read_to_string(self.plane.file("audit.log")).unwrap();
            let was_refused =
                log.lines().any(|event| parts.iter().all(|part| event.contains(part)));
            self.assert_untouched(object);
            was_refused
        });
    }

    #[track_caller]
    fn assert_untouched(&self, object: &Value) {
        assert_eq!(self.admin.get(object).ok()["metadata"].get("deletionTimestamp"), None);
    }
}

fn data_goes_only_when_it_is_named(engine: Engine) {
    let mut cluster = Guarded::start(engine);
    stories::the_top_of_a_cascade_is_refused(&cluster);
    stories::the_bottom_of_a_cascade_is_refused(&cluster);
    stories::a_definition_goes_only_once_it_is_released(&cluster);
    stories::routine_deletions_go_through(&cluster);
    graphs::nothing_protected_is_lost_and_nothing_else_is_refused(&cluster);
    stories::the_guard_holds_without_its_server(&mut cluster);
    stories::warn_only_tells(cluster);
}
on_each_engine!(data_goes_only_when_it_is_named);
