//! Installs ValidatingAdmissionPolicies and MutatingAdmissionPolicies, which need no server.

use serde_json::{Value, json};

use crate::{api::Api, text, until};

/// The flags with which kube-apiserver 1.34 serves MutatingAdmissionPolicies.
pub const MUTATING_FLAGS: [&str; 2] = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];

/// Whether `object` is one of Kubernetes' own admission policies, or a binding of one.
pub fn is_admission_policy(object: &Value) -> bool {
    text(&object["apiVersion"]).starts_with("admissionregistration.k8s.io/")
}

/// Waits until the API server has loaded every change so far to a validating policy or binding, whatever their order.
pub fn wait_until_loaded(api: &Api) {
    drop(AdmissionPolicies::new(api, &[]));
}

/// Policies that are in force. Dropping this removes them.
pub struct AdmissionPolicies {
    api: Api,
    created: Vec<Value>,
}

impl AdmissionPolicies {
    /// Creates `objects`, and waits until the API server has compiled them.
    pub fn new(api: &Api, objects: &[Value]) -> Self {
        let mut installed = Self { api: api.clone(), created: Vec::new() };
        installed.change_to(objects);
        installed
    }

    /// The same for the admission policies among `objects`, if there are any.
    pub fn among(api: &Api, objects: &[Value]) -> Option<Self> {
        let policies = Vec::from_iter(objects.iter().filter(|it| is_admission_policy(it)).cloned());
        (!policies.is_empty()).then(|| Self::new(api, &policies))
    }

    /// Replaces the objects that differ, and waits until the API server has compiled them.
    pub fn change_to(&mut self, objects: &[Value]) {
        let is_mutating = |object: &Value| text(&object["kind"]).starts_with("Mutating");
        let mutates = objects.iter().chain(&self.created).any(is_mutating);
        // These come last, so they show that every change before them has been loaded.
        let name = format!("sentinel-{}", fastrand::u64(..));
        let mut wanted = [objects, &validating_sentinel(&name)].concat();
        wanted.extend(mutating_sentinel(&name).into_iter().filter(|_| mutates));
        for object in self.created.iter().filter(|object| !wanted.contains(object)) {
            self.api.delete(object, "Background").ok();
        }
        for object in wanted.iter().filter(|object| !self.created.contains(object)) {
            self.api.create(object).ok();
        }
        self.created = wanted;
        until("the policies to count", || self.sentinels_answer(&name) == (true, mutates));
    }

    /// Whether a validating sentinel whose name holds `name` warns, and whether a mutating one labels.
    fn sentinels_answer(&self, name: &str) -> (bool, bool) {
        let probe = json!({
            "apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "probe", "namespace": "default"},
            "template": {"spec": {"containers": [{"name": "c", "image": "i"}]}},
        });
        let reply = self.api.dry_run().create(&probe);
        let labels = reply.body["metadata"]["labels"].to_string();
        (reply.warnings.concat().contains(name), labels.contains(name))
    }
}

impl Drop for AdmissionPolicies {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // A sentinel goes last, so it shows that the others are gone.
            let (sentinels, others): (Vec<_>, Vec<_>) = (self.created.iter())
                .partition(|object| text(&object["metadata"]["name"]).starts_with("sentinel"));
            for object in others.into_iter().chain(sentinels) {
                self.api.delete(object, "Background").ok();
            }
            until("the policies to go", || self.sentinels_answer("sentinel") == (false, false));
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

fn new_pod_templates() -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["podtemplates"], "operations": ["CREATE"]}])
}

fn validating_sentinel(name: &str) -> [Value; 2] {
    warning_on(name, &new_pod_templates(), &json!([]))
}

fn mutating_sentinel(name: &str) -> [Value; 2] {
    let label =
        format!("[JSONPatch{{op: 'add', path: '/metadata/labels', value: {{'a': '{name}'}}}}]");
    let spec = json!({
        "matchConstraints": {"resourceRules": new_pod_templates()}, "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": label}}],
    });
    with_binding("v1beta1", "MutatingAdmissionPolicy", name, spec, json!({"policyName": name}))
}

fn with_binding(version: &str, kind: &str, name: &str, spec: Value, binding: Value) -> [Value; 2] {
    [(kind.to_owned(), spec), (format!("{kind}Binding"), binding)].map(|(kind, spec)| {
        json!({
            "apiVersion": format!("admissionregistration.k8s.io/{version}"), "kind": kind,
            "metadata": {"name": name}, "spec": spec,
        })
    })
}
