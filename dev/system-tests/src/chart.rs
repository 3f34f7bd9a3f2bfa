//! The shipped manifests.

use std::{io::Write, process::Command};

use serde_json::{Value, json};
use testkit::{
    documents,
    process::{command, output},
};

/// The chart.
pub const CHART: &str = "deploy/chart";

/// The chart of the release whose values have this format version, from 1 to 3.
pub fn released_chart(version: usize) -> String {
    format!("policy-tests/released/chart-with-values-{version}.tgz")
}

/// The Kustomize variants, which the chart also has.
pub const VARIANTS: [&str; 3] = ["warn", "enforce", "repair"];

/// What the tests set in place of the placeholder, which the chart refuses.
pub const REPOSITORY: &str = "registry.test/owner-references-policy";

/// Runs `run` on the `helm template` command for these values.
pub fn helm_template<T>(values: &Value, run: impl FnOnce(&mut Command) -> T) -> T {
    helm(&["template", CHART], values, run)
}

/// Runs `run` on the Helm command with these arguments and values.
pub fn helm<T>(arguments: &[&str], values: &Value, run: impl FnOnce(&mut Command) -> T) -> T {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let mut complete = json!({"module": {"repository": REPOSITORY}});
    json_patch::merge(&mut complete, values);
    write!(file, "{complete}").unwrap();
    run(command("helm").args(arguments).arg("--values").arg(file.path()))
}

/// The chart's objects for a variant with these settings.
pub fn render(variant: &str, settings: Value) -> Vec<Value> {
    render_values(&json!({"variant": variant, "settings": settings}))
}

/// The chart's objects for these values, on a cluster that serves MutatingAdmissionPolicies as 1.34 does.
pub fn render_values(values: &Value) -> Vec<Value> {
    render_chart(CHART, values)
}

/// The same, for [`CHART`] or a [`released_chart`].
pub fn render_chart(chart: &str, values: &Value) -> Vec<Value> {
    let served = "--api-versions=admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy";
    documents(&helm(&["template", chart], values, |helm| output(helm.arg(served))))
}

/// Why the chart refuses these values.
#[track_caller]
pub fn refusal_of(values: &Value) -> String {
    let refused = helm_template(values, |helm| helm.output().unwrap());
    assert!(!refused.status.success(), "{values}");
    String::from_utf8_lossy(&refused.stderr).into()
}

/// Whether two manifests are of one object.
pub fn is_same_object(one: &Value, other: &Value) -> bool {
    one["kind"] == other["kind"] && one["metadata"]["name"] == other["metadata"]["name"]
}

/// The one object of a kind.
#[track_caller]
pub fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    let found: Vec<_> = objects.iter().filter(|object| object["kind"] == kind).collect();
    assert_eq!(found.len(), 1, "{kind}");
    found[0]
}

/// `deploy/enforce` as one policy with these settings, which decides everything itself.
pub fn single_policy(settings: Value) -> Vec<Value> {
    let mut objects = unfiltered(kustomize("enforce"));
    objects.retain(|object| !is_policy(object) || object["metadata"]["name"] == "owner-references");
    for policy in objects.iter_mut().filter(|object| is_policy(object)) {
        policy["spec"]["mutating"] = (settings["blockOwnerDeletion"] == "mutate").into();
        policy["spec"]["settings"] = settings.clone();
    }
    objects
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

/// `objects` with only the test that prevents a deadlock, so that the module decides everything.
pub fn unfiltered(mut objects: Vec<Value>) -> Vec<Value> {
    for policy in objects.iter_mut().filter(|object| is_policy(object)) {
        let not_a_review =
            "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])";
        if policy["spec"]["matchConditions"][0]["name"] != "never" {
            policy["spec"]["matchConditions"] =
                json!([{"name": "not-a-review", "expression": not_a_review}]);
        }
    }
    objects
}
