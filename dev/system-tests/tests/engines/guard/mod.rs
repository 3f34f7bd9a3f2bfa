//! `cascadingDeletion` and `crdDeletion`, beside the real controllers, with real Helm and kubectl.

mod cascades;
mod early_refusal;
mod graphs;
mod keeper;
mod locks;
mod ordinary;
mod releases;

use std::{fs, os::unix::fs::symlink, process::Output};

use serde_json::{Value, json};
use testkit::{
    admission_policies::wait_until_loaded,
    api::{Api, Reply},
    cases::{definition, namespace, reference_to},
    control_plane::{ADMIN, ControlPlane, Plugin},
    objects::{claim, object, owned, rule},
    process::command,
    text, until, yaml,
};

const LABEL: &str = "owner-references-policy/protect";
const COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";

fn crd(kind: &str, scope: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    definition(&json!({"group": "db.example.com", "kind": kind, "plural": plural, "scope": scope}))
}

fn custom(kind: &str, namespace: &str, name: &str) -> Value {
    object("db.example.com/v1", kind, namespace, name)
}

fn labelled(mut object: Value, protect: bool) -> Value {
    object["metadata"]["labels"][LABEL] = protect.to_string().into();
    object
}

/// No provisioner runs, so the claim names its volume from the start.
fn bound_claim(namespace: &str, name: &str, owners: &[&Value]) -> Value {
    let references = Vec::from_iter(owners.iter().map(|owner| reference_to(owner, false)));
    let mut claim = owned(claim(namespace, name), &references);
    claim["spec"]["volumeName"] = format!("{namespace}-{name}").into();
    claim
}

fn pod(namespace: &str, name: &str) -> Value {
    let mut pod = object("v1", "Pod", namespace, name);
    pod["spec"] =
        json!({"containers": [{"name": "c", "image": "i"}], "terminationGracePeriodSeconds": 0});
    pod
}

struct Cluster {
    admin: Api,
    plane: ControlPlane,
}

impl Cluster {
    /// A cluster with `installed`, and then the controllers. The garbage collector learns of later kinds only every 30 s.
    fn start(installed: &[Value]) -> Self {
        let policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
            rules: [{level: Metadata, verbs: [delete, deletecollection]}]}";
        let (policy, flags) = (yaml(policy).to_string(), ["--audit-log-path=audit.log"]);
        let mut plane =
            ControlPlane::start_with_file(Plugin::Off, "--audit-policy-file", &policy, &flags);
        plane.api.ensure(installed);
        plane.api.grant("hasty", None, &[rule("*", "*", &["*"])]);
        plane.start_controllers();
        symlink(testkit::path("deploy"), plane.file("deploy")).unwrap();
        Self { admin: plane.api.clone(), plane }
    }

    /// A cluster with the kind Cluster, and the guard alone.
    fn guarded() -> Self {
        let cluster = Self::start(&[crd("Cluster", "Namespaced")]);
        cluster.run("kubectl apply -k deploy/guard");
        cluster.wait_for_guard();
        cluster
    }

    /// The same, with the guard from the chart and these settings.
    fn guarded_with(settings: &str) -> Self {
        let cluster = Self::start(&[crd("Cluster", "Namespaced")]);
        cluster.write("values.yaml", &format!("{{variant: guard, settings: {settings}}}"));
        cluster.run("helm install guard deploy/chart --values values.yaml");
        cluster.wait_for_guard();
        cluster
    }

    fn wait_for_guard(&self) {
        wait_until_loaded(&self.admin);
        let probe = labelled(testkit::objects::config_map("default", "guard-probe"), true);
        self.admin.ensure(std::slice::from_ref(&probe));
        assert_eq!(self.try_to_collect(&probe).code, 403);
    }

    /// The garbage collector's DELETE, as a dry run.
    fn try_to_collect(&self, object: &Value) -> Reply {
        self.admin.acting_as(COLLECTOR).dry_run().send(
            "DELETE",
            &self.admin.path(object, ""),
            &Value::Null,
        )
    }

    fn write(&self, file: &str, contents: &str) {
        let path = self.plane.file(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes the chart `./app`, which renders `objects`.
    fn write_chart(&self, objects: &[Value]) {
        self.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
        self.write("app/templates/all.yaml", &testkit::to_yaml(objects));
    }

    /// Whether a shell script succeeds, and all that it prints.
    fn attempt(&self, script: &str) -> (bool, String) {
        let mut bash = command("timeout");
        bash.args(["300", "bash", "-euo", "pipefail", "-c", script])
            .current_dir(self.plane.file(""));
        bash.env("KUBECONFIG", self.plane.kubeconfig(ADMIN)).env("KUBECACHEDIR", "cache");
        let Output { status, stdout, stderr } = bash.output().unwrap();
        (status.success(), String::from_utf8_lossy(&[stdout, stderr].concat()).into())
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        let (succeeded, printed) = self.attempt(script);
        assert!(succeeded, "{script}\n{printed}");
        printed
    }

    fn create(&self, object: &Value) -> Value {
        let space = object["metadata"]["namespace"].as_str();
        self.admin.ensure(&Vec::from_iter(space.map(namespace)));
        self.admin.create(object).ok()
    }

    /// Waits until a controller has been refused `object`, and checks that the object is untouched.
    #[track_caller]
    fn assert_kept(&self, object: &Value) {
        let [namespace, name] = ["namespace", "name"].map(|key| text(&object["metadata"][key]));
        let parts = [
            &format!(r#"\"{name}\" is protected, and "#),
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
