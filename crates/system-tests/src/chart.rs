//! The shipped manifests.

use std::{io::Write, process::Command};

use serde_json::{Value, json};
use testkit::{
    documents,
    process::{command, output},
};

/// The Kustomize variants, which the chart also has.
pub const VARIANTS: [&str; 3] = ["warn", "enforce", "repair"];

/// Runs `run` on the `helm template` command for these values.
pub fn helm_template<T>(values: &Value, run: impl FnOnce(&mut Command) -> T) -> T {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write!(file, "{values}").unwrap();
    run(command("helm").args(["template", "deploy/chart", "--values"]).arg(file.path()))
}

/// The chart's objects for a variant with these settings.
pub fn render(variant: &str, settings: Value) -> Vec<Value> {
    documents(&helm_template(&json!({"variant": variant, "settings": settings}), output))
}

/// The objects of a Kustomize variant.
pub fn kustomize(variant: &str) -> Vec<Value> {
    documents(&output(command("kubectl").arg("kustomize").arg(format!("deploy/{variant}"))))
}

/// The ClusterAdmissionPolicies among `objects`.
pub fn policies(objects: &[Value]) -> impl Iterator<Item = &Value> {
    objects.iter().filter(|object| is_policy(object))
}

/// Whether `object` is a ClusterAdmissionPolicy.
pub fn is_policy(object: &Value) -> bool {
    object["kind"] == "ClusterAdmissionPolicy"
}

/// `objects` with only the condition that prevents a deadlock, so that the module decides everything.
pub fn unfiltered(mut objects: Vec<Value>) -> Vec<Value> {
    for policy in objects.iter_mut().filter(|object| is_policy(object)) {
        policy["spec"]["matchConditions"]
            .as_array_mut()
            .unwrap()
            .retain(|condition| condition["name"] == "not-a-review");
    }
    objects
}
