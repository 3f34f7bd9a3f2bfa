//! An OLM bundle keeps its roles and Deployments inside the ClusterServiceVersion.

use serde_json::json;

use crate::{
    manifest::{Document, entries},
    rbac::GROUP,
};

/// The objects that OLM would create from `document`, in the namespace that it is installed to.
/// Each comes with the JSON pointer to its entry.
pub fn embedded(document: &Document) -> Vec<(String, Document)> {
    if !document.is("operators.coreos.com", "ClusterServiceVersion") {
        return Vec::new();
    }
    let spec = &document.value["spec"];
    let listed = |field: &str| entries(&spec["install"]["spec"][field]);
    // For an operator that watches all namespaces, OLM copies `permissions` into ClusterRoles.
    let watches_all = entries(&spec["installModes"])
        .any(|mode| mode["type"] == "AllNamespaces" && mode["supported"] == true);
    let namespaced = if watches_all { "ClusterRole" } else { "Role" };

    let pointer = |field: &str, index: usize| format!("/spec/install/spec/{field}/{index}");
    let mut objects = Vec::new();
    let mut add =
        |pointer, value| objects.push((pointer, Document::new(value, document.location.clone())));
    for (field, kind) in [("permissions", namespaced), ("clusterPermissions", "ClusterRole")] {
        for (index, permission) in listed(field).enumerate() {
            let name = format!("{}-{field}-{index}", document.text("/metadata/name"));
            let (api_version, metadata) = (format!("{GROUP}/v1"), json!({"name": name}));
            let role = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": permission["rules"]});
            let binding = json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": permission["serviceAccountName"]}],
            });
            [role, binding].into_iter().for_each(|object| add(pointer(field, index), object));
        }
    }
    for (index, deployment) in listed("deployments").enumerate() {
        let object =
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": deployment["spec"]});
        add(pointer("deployments", index), object);
    }
    objects
}
