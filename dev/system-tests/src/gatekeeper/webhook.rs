//! Gatekeeper's webhook, as its chart registers it for the values that we document.

use serde_json::{Value, json};
use testkit::{
    admission_policies::AdmissionPolicies, api::Api, control_plane::ControlPlane, items,
    server::Server, yaml,
};

use super::{
    constraints::{Constraints, Outcome},
    deployment::Deployed,
};
use crate::{
    chart::only,
    installation::{register, remove},
};

/// Dropping this removes the webhook.
pub struct Webhook {
    api: Api,
    /// Its configuration, and the objects that the next installation would have under the same name.
    pub created: Vec<Value>,
    /// `None` while Gatekeeper is down.
    pub gatekeeper: Option<Server>,
    /// `None` while the provider is down.
    pub provider: Option<Deployed>,
    _guard: Option<AdmissionPolicies>,
}

impl Webhook {
    /// Starts both servers for the chart's `objects`, and registers the webhook.
    pub fn new(plane: &ControlPlane, objects: &[Value]) -> Self {
        let provider = Deployed::new(plane, objects);
        let constraints = Constraints::new(objects, provider.as_gatekeeper());
        let gatekeeper = Server::start(Some(plane), move |path, review| {
            if !path.starts_with("/validate/") {
                return (404, Value::Null);
            }
            let Outcome { refusal, warnings } = constraints.review(&review["request"]);
            let response = json!({
                "uid": review["request"]["uid"], "allowed": refusal.is_none(), "warnings": warnings,
                "status": refusal.map(|message| json!({"code": 403, "message": message})),
            });
            (
                200,
                json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}),
            )
        });

        let read = |name| yaml(&testkit::read(&format!("deploy/gatekeeper/{name}.yaml")));
        let mut values = read("values");
        if only(objects, "ConfigMap").to_string().contains("cascadingDeletion") {
            json_patch::merge(&mut values, &read("values-for-deletions"));
        }
        let key = "kubernetes.io/metadata.name";
        let listed = items(&values["validatingWebhookExemptNamespacesLabels"][key]);
        let exempt = [listed, &["gatekeeper-system".into()]].concat();
        let webhook = json!({"metadata": {"name": "gatekeeper-validating-webhook-configuration"}, "spec": {
            "rules": values["validatingWebhookCustomRules"],
            "failurePolicy": values["validatingWebhookFailurePolicy"],
            "matchConditions": values["validatingWebhookMatchConditions"],
            "namespaceSelector": {"matchExpressions": [{"key": key, "operator": "NotIn", "values": exempt}]},
        }});
        let mut created = vec![register(plane, &webhook, &gatekeeper.url)];
        created.extend(
            ["ClusterRole", "ClusterRoleBinding", "FlowSchema"]
                .map(|kind| only(objects, kind).clone()),
        );
        let (gatekeeper, provider) = (Some(gatekeeper), Some(provider));
        Self {
            api: plane.api.clone(),
            created,
            gatekeeper,
            provider,
            _guard: AdmissionPolicies::among(&plane.api, objects),
        }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.created.iter().for_each(|object| remove(&self.api, object));
        }
    }
}
