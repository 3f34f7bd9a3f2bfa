//! What an evaluation may cost. The tests guard these figures, and the benchmark prints them.

use std::sync::LazyLock;

use devhost::meter::{Meter, Metered};
use serde_json::{Value, json};
use testkit::{fixtures::HostFaults, rbac::grant};

use crate::hosts::host;

/// The sizes of the measured Pods, in bytes.
pub const POD_SIZES: [usize; 3] = [5_000, 100_000, 1_000_000];
/// The most that `policy.wasm` may weigh.
pub const MAX_MODULE_BYTES: u64 = 450 << 10;

/// The built `policy.wasm`, metered.
pub static METER: LazyLock<Meter> =
    LazyLock::new(|| Meter::load(&testkit::process::fresh_module("policy.wasm")).unwrap());

/// What happens to a measured request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// An update that leaves the references alone.
    Unchanged,
    /// A new Pod whose references are permitted.
    Admitted,
    /// A new Pod whose flags are turned off.
    Repaired,
    /// A new Pod that is refused.
    Refused,
}

/// A measured request.
pub struct Workload {
    /// What should happen to it.
    pub outcome: Outcome,
    /// What the host sends to `validate`.
    pub payload: String,
}

impl Workload {
    /// A request about a Pod of about `size` bytes, with `owners` blocking ReplicaSets.
    pub fn new(outcome: Outcome, size: usize, owners: usize) -> Self {
        let pod = dense_pod(size, owners);
        let kind = json!({"group": "", "version": "v1", "kind": "Pod"});
        let resource = json!({"group": "", "version": "v1", "resource": "pods"});
        let is_update = outcome == Outcome::Unchanged;
        let request = json!({
            "uid": "705ab4f5-6393-11e8-b7cc-42010a800002", "operation": if is_update { "UPDATE" } else { "CREATE" },
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "name": "web", "namespace": "shop", "dryRun": false,
            "userInfo": {"username": "operator", "groups": ["system:serviceaccounts", "system:authenticated"]},
            "object": pod, "oldObject": is_update.then_some(&pod),
        });
        let settings = if outcome == Outcome::Repaired {
            json!({"blockOwnerDeletion": "mutate"})
        } else {
            json!({})
        };
        Self { outcome, payload: json!({"request": request, "settings": settings}).to_string() }
    }

    /// Runs it on a module.
    pub fn run(&self, meter: &Meter) -> Metered {
        let rule = json!({"apiGroups": ["apps"], "resources": ["replicasets/finalizers"], "verbs": ["update"]});
        let rbac =
            grant("operator", &json!({"kind": "User", "name": "operator"}), Some("shop"), &[rule]);
        let granted = if self.outcome == Outcome::Admitted { &rbac[..] } else { &[] };
        meter.validate(self.payload.as_bytes(), &host(granted, &HostFaults::default()).0).unwrap()
    }

    /// Runs it on the policy, and checks that the outcome is the one to be measured.
    pub fn measure(&self) -> Metered {
        let metered = self.run(&METER);
        let response: Value = serde_json::from_slice(&metered.response).unwrap();
        assert_eq!(
            response["accepted"],
            self.outcome != Outcome::Refused,
            "{}",
            response["message"]
        );
        assert_eq!(response.get("mutated_object").is_some(), self.outcome == Outcome::Repaired);
        metered
    }

    /// The most fuel that it may take.
    pub fn max_fuel(&self) -> u64 {
        150_000
            + self.payload.len() as u64 * if self.outcome == Outcome::Repaired { 45 } else { 30 }
    }

    /// The most linear memory that it may take.
    pub fn max_memory(&self) -> usize {
        (2 << 20) + 4 * self.payload.len()
    }
}

/// A Pod of short environment variables, which costs the most fuel a byte.
pub fn dense_pod(size: usize, owners: usize) -> Value {
    pod(size, owners, |index| (format!("SETTING_{index}"), format!("value-number-{index}")))
}

/// The Pod for which the latency targets are set.
pub fn ordinary_pod() -> Value {
    let url = "https://backend.shop.svc:8443/v1";
    pod(POD_SIZES[0], 1, |index| (format!("SERVICE_SETTING_{index:06}"), url.into()))
}

/// A Pod that grows by environment variables, and by their entries in `managedFields`.
fn pod(size: usize, owners: usize, variable: impl Fn(usize) -> (String, String)) -> Value {
    let build = |variables: usize, owners: usize| {
        let variables: Vec<_> = (0..variables).map(&variable).collect();
        let env: Vec<_> =
            variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        let managed = variables.iter().map(|(name, _)| {
            (format!(r#"k:{{"name":"{name}"}}"#), json!({".": {}, "f:name": {}, "f:value": {}}))
        });
        let fields = json!({"f:spec": {"f:containers": {r#"k:{"name":"web"}"#: {"f:env": Value::Object(managed.collect())}}}});
        let references = (0..owners).map(|index| {
            json!({
                "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("web-{index}"),
                "uid": format!("6f1d3c1e-8f0a-4b52-9c3d-{index:012}"), "blockOwnerDeletion": true,
            })
        });
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {
                "name": "web", "namespace": "shop", "labels": {"app": "web"}, "ownerReferences": references.collect::<Vec<_>>(),
                "managedFields": [{"manager": "operator", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields}],
            },
            "spec": {"containers": [{"name": "web", "image": "web:1", "env": env}], "terminationGracePeriodSeconds": 30},
            "status": {"phase": "Pending"},
        })
    };
    let bytes = |variables| build(variables, 1).to_string().len();
    let estimate = size.saturating_sub(bytes(1)) / (bytes(2) - bytes(1)) + 1;
    // Later variables have longer numbers.
    build((estimate * size / bytes(estimate)).max(1), owners)
}
