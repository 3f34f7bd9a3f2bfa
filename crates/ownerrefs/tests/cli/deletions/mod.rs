//! `ownerrefs impact`, and the trees of `ownerrefs audit`.

mod access;
mod attachments;
mod changes;
mod collector;
mod cures;
mod finalizers;
mod guard;
mod helm;
mod losses;
mod previews;
mod rescues;
mod safekeeping;
mod trees;

use std::{path::PathBuf, process::Command};

use serde_json::{Value, json};
use testkit::{
    admission_policies::wait_until_loaded,
    control_plane::{ADMIN, ControlPlane, Plugin},
    documents, items,
    objects::object,
    process::{command, output},
    text, until,
};

use crate::{Outcome, Scratch, outcome};

const LONG_AGO: &str = "2026-01-01T00:00:00Z";

/// Runs a command on objects in a file.
fn on(objects: &[Value], arguments: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write_objects("dump", objects);
    scratch.run(&format!("{arguments} --from dump"))
}

fn example(name: &str) -> Vec<Value> {
    documents(&testkit::read(&format!("examples/deletions/{name}.yaml")))
}

/// An object whose UID is its name, with further top-level fields in YAML.
fn stored(api_version: &str, kind: &str, path: &str, fields: &str) -> Value {
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    let mut stored = object(api_version, kind, namespace, name);
    stored["metadata"]["uid"] = name.into();
    json_patch::merge(&mut stored, &testkit::yaml(&format!("{{{fields}}}")));
    stored
}

fn held(mut object: Value, finalizers: &[&str]) -> Value {
    object["metadata"]["deletionTimestamp"] = LONG_AGO.into();
    object["metadata"]["finalizers"] = json!(finalizers);
    object
}

/// A real control plane, and a shell to paste commands into.
struct OnCall {
    plane: ControlPlane,
    scratch: Scratch,
    kubeconfig: PathBuf,
}

impl OnCall {
    /// The controllers start once the `installed` objects are there.
    fn start(installed: &[Value]) -> Self {
        let mut cluster = Self::without_controllers(installed);
        cluster.plane.start_controllers();
        cluster
    }

    fn without_controllers(installed: &[Value]) -> Self {
        let plane = ControlPlane::start(Plugin::Off);
        plane.api.ensure(installed);
        Self { kubeconfig: plane.kubeconfig(ADMIN), plane, scratch: Scratch::new() }
    }

    fn ownerrefs(&self, arguments: &str) -> Outcome {
        outcome(self.scratch.command(arguments).env("KUBECONFIG", &self.kubeconfig))
    }

    fn shell(&self, line: &str) -> Command {
        let (mut shell, home) = (command("bash"), self.scratch.0.path());
        shell
            .args(["-o", "pipefail", "-c", line])
            .current_dir(home)
            .env("HOME", home)
            .env("KUBECONFIG", &self.kubeconfig);
        shell
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        output(&mut self.shell(line))
    }

    /// Installs the guard alone with Helm, with these further values, and waits until it is in force.
    fn install_guard(&self, values: &str) {
        self.scratch.write("values.yaml", values);
        let chart = testkit::path("deploy/chart");
        self.run(&format!(
            "helm install guard '{}' --values values.yaml --set variant=guard",
            chart.display()
        ));
        let mut probe = object("v1", "ConfigMap", "default", "guard-probe");
        probe["metadata"]["labels"] = json!({"owner-references-policy/protect": "true"});
        self.plane.api.ensure(std::slice::from_ref(&probe));
        wait_until_loaded(&self.plane.api);
        assert_eq!(self.try_to_collect(&probe).code, 403);
    }

    /// The garbage collector's DELETE, as a dry run.
    fn try_to_collect(&self, object: &Value) -> testkit::api::Reply {
        let collector =
            self.plane.api.acting_as("system:serviceaccount:kube-system:generic-garbage-collector");
        collector.send("DELETE", &self.plane.api.path(object, ""), &json!({"dryRun": ["All"]}))
    }

    /// Runs the commands of each step that mentions `words`. There must be one.
    #[track_caller]
    fn follow(&self, printed: &str, words: &str) {
        let chosen: Vec<_> = commands(printed).filter(|(step, _)| step.contains(words)).collect();
        assert!(!chosen.is_empty(), "no step has {words:?} in: {printed}");
        for (_, line) in chosen {
            output(&mut self.shell(line));
        }
    }

    /// Creates a volume with the policy `Delete` for `claim`, and binds the two.
    fn bind(&self, mut claim: Value) -> [Value; 2] {
        let name = format!(
            "{}-{}",
            text(&claim["metadata"]["namespace"]),
            text(&claim["metadata"]["name"])
        );
        let mut volume = object("v1", "PersistentVolume", "", &name);
        volume["spec"] = testkit::yaml(&format!(
            "{{accessModes: [ReadWriteOnce], capacity: {{storage: 1Gi}}, persistentVolumeReclaimPolicy: Delete,
            csi: {{driver: disk.farm.example, volumeHandle: {name}}}}}"
        ));
        claim["spec"]["volumeName"] = name.into();
        let volume = self.plane.api.create(&volume).ok();
        self.wait_for_phase(&volume, "Available");
        [volume, self.plane.api.create(&claim).ok()]
    }

    fn wait_for_phase(&self, object: &Value, phase: &str) {
        until(phase, || self.plane.api.get(object).ok()["status"]["phase"] == phase);
    }
}

/// Each command in `audit`'s text, after the line of its step.
fn commands(printed: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut step = "";
    printed.lines().filter_map(move |line| {
        let command = line.strip_prefix("    ").filter(|it| it.starts_with("kubectl "));
        step = if command.is_some() { step } else { line };
        Some((step, command?))
    })
}

/// The sorted names in one of a preview's lists.
fn names(report: &Value, list: &str) -> Vec<String> {
    let mut names: Vec<_> =
        items(&report[list]).iter().map(|it| text(&it["name"]).into()).collect();
    names.sort();
    names
}
