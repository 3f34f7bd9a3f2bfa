//! An OLM bundle keeps its roles inside the ClusterServiceVersion.

use ownerrefs_offline::{manifest::Document, rbac::GROUP};
use serde_json::json;

/// The roles and bindings that OLM would create from `document`.
pub fn embedded_rbac(document: &Document, default_namespace: &str) -> Vec<Document> {
    let mut objects = Vec::new();
    if !document.is("operators.coreos.com", "ClusterServiceVersion") {
        return objects;
    }
    for (field, kind) in [("permissions", "Role"), ("clusterPermissions", "ClusterRole")] {
        let permissions = document.value["spec"]["install"]["spec"][field].as_array();
        for (index, permission) in permissions.into_iter().flatten().enumerate() {
            let name = format!("{}-{field}-{index}", document.text("/metadata/name"));
            let common = json!({"apiVersion": format!("{GROUP}/v1"), "metadata": {"name": name, "namespace": default_namespace}});
            let (mut role, mut binding) = (common.clone(), common);
            (role["kind"], role["rules"]) = (kind.into(), permission["rules"].clone());
            (binding["kind"], binding["roleRef"]) =
                (format!("{kind}Binding").into(), json!({"kind": kind, "name": name}));
            binding["subjects"] =
                json!([{"kind": "ServiceAccount", "name": permission["serviceAccountName"]}]);
            objects.extend([role, binding].map(|value| Document {
                value,
                location: document.location.clone(),
                rule_lines: Vec::new(),
            }));
        }
    }
    objects
}
