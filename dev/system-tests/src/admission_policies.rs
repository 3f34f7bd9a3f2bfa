//! Installs ValidatingAdmissionPolicies and MutatingAdmissionPolicies, which need no server.

use serde_json::{Value, json};
use testkit::{api::Api, until};

/// The flags with which kube-apiserver 1.34 serves MutatingAdmissionPolicies.
pub const MUTATING_FLAGS: [&str; 2] = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];

/// Policies that are in force. Dropping this removes them.
pub struct AdmissionPolicies {
    api: Api,
    created: Vec<Value>,
    mutates: bool,
}

impl AdmissionPolicies {
    /// Creates `objects`, and waits until the API server has compiled them.
    pub fn new(api: &Api, objects: &[Value]) -> Self {
        let mutates = objects.iter().any(|object| object["kind"] == "MutatingAdmissionPolicy");
        // These come last, so they show that all before them have been loaded.
        let mut created = [objects, &sentinel("v1", "ValidatingAdmissionPolicy")].concat();
        if mutates {
            created.extend(sentinel("v1beta1", "MutatingAdmissionPolicy"));
        }
        for object in &created {
            api.create(object).ok();
        }
        let installed = Self { api: api.clone(), created, mutates };
        until("the policies to count", || installed.sentinels_answer() == (true, mutates));
        installed
    }

    /// Whether the validating sentinel warns, and whether the mutating one labels.
    fn sentinels_answer(&self) -> (bool, bool) {
        let probe = json!({
            "apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "sentinel", "namespace": "default"},
            "template": {"spec": {"containers": [{"name": "c", "image": "i"}]}},
        });
        let reply = self.api.dry_run().create(&probe);
        let warns = reply.warnings.iter().any(|warning| warning.contains("sentinel"));
        (warns, self.mutates && reply.body["metadata"]["labels"].is_object())
    }
}

impl Drop for AdmissionPolicies {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            for object in &self.created {
                self.api.delete(object, "Background").ok();
            }
            until("the policies to go", || self.sentinels_answer() == (false, false));
        }
    }
}

/// A ValidatingAdmissionPolicy and its binding, which warn about every request that meets `conditions`.
pub fn warning_on(name: &str, rules: &Value, conditions: &Value) -> [Value; 2] {
    let spec = json!({
        "matchConstraints": {"resourceRules": rules}, "matchConditions": conditions,
        "validations": [{"expression": "false", "message": "matched"}],
    });
    let binding = json!({"policyName": name, "validationActions": ["Warn"]});
    with_binding("v1", "ValidatingAdmissionPolicy", name, spec, binding)
}

fn sentinel(version: &str, kind: &str) -> [Value; 2] {
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["podtemplates"], "operations": ["CREATE"]}]);
    if kind == "ValidatingAdmissionPolicy" {
        return warning_on("sentinel", &rules, &json!([]));
    }
    let label = "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'a': 'b'}}]";
    let spec = json!({
        "matchConstraints": {"resourceRules": rules}, "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": label}}],
    });
    with_binding(version, kind, "sentinel", spec, json!({"policyName": "sentinel"}))
}

fn with_binding(version: &str, kind: &str, name: &str, spec: Value, binding: Value) -> [Value; 2] {
    [(kind.to_owned(), spec), (format!("{kind}Binding"), binding)].map(|(kind, spec)| {
        json!({
            "apiVersion": format!("admissionregistration.k8s.io/{version}"), "kind": kind,
            "metadata": {"name": name}, "spec": spec,
        })
    })
}
