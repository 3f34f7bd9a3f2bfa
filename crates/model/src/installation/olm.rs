//! An OLM bundle keeps its roles and Deployments inside the ClusterServiceVersion.

use serde_json::{Value, json};

use crate::{manifest::Document, rbac::GROUP};

/// The objects that OLM would create from `document`, in the namespace that it is installed to.
/// Each comes with the JSON pointer to its entry.
pub fn embedded(document: &Document) -> Vec<(String, Document)> {
    if !document.is("operators.coreos.com", "ClusterServiceVersion") {
        return Vec::new();
    }
    let spec = &document.value["spec"];
    let listed = |field: &str| items(&spec["install"]["spec"][field]);
    // For an operator that watches all namespaces, OLM copies `permissions` into ClusterRoles.
    let watches_all = items(&spec["installModes"])
        .iter()
        .any(|mode| mode["type"] == "AllNamespaces" && mode["supported"] == true);
    let namespaced = if watches_all { "ClusterRole" } else { "Role" };

    let pointer = |field: &str, index: usize| format!("/spec/install/spec/{field}/{index}");
    let mut objects = Vec::new();
    for (field, kind) in [("permissions", namespaced), ("clusterPermissions", "ClusterRole")] {
        for (index, permission) in listed(field).iter().enumerate() {
            let name = format!("{}-{field}-{index}", document.text("/metadata/name"));
            let common = json!({"apiVersion": format!("{GROUP}/v1"), "metadata": {"name": name}});
            let (mut role, mut binding) = (common.clone(), common);
            (role["kind"], role["rules"]) = (kind.into(), permission["rules"].clone());
            (binding["kind"], binding["roleRef"]) =
                (format!("{kind}Binding").into(), json!({"kind": kind, "name": name}));
            binding["subjects"] =
                json!([{"kind": "ServiceAccount", "name": permission["serviceAccountName"]}]);
            objects.extend([role, binding].map(|object| (pointer(field, index), object)));
        }
    }
    for (index, deployment) in listed("deployments").iter().enumerate() {
        let object =
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": deployment["spec"]});
        objects.push((pointer("deployments", index), object));
    }
    let located = |value| Document::new(value, document.location.clone());
    objects.into_iter().map(|(pointer, value)| (pointer, located(value))).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
