//! The resources that commonly have owners. The module's metadata and the chart's `onlyListedResources` name them.
//!
//! Every supported cluster must serve each resource, or Kubewarden's audit scanner skips the whole policy. A policy
//! with no match conditions is shown every write of these resources, so the list must never hold what the policy
//! server or a node needs in order to run: reviews, Leases, Events, Nodes, or any status.

use serde_json::{Value, json};

/// An API group, a version, and resources.
const LISTED: [(&str, &str, &[&str]); 8] = [
    (
        "",
        "v1",
        &[
            "configmaps",
            "namespaces",
            "persistentvolumeclaims",
            "persistentvolumes",
            "pods",
            "secrets",
            "serviceaccounts",
            "services",
        ],
    ),
    (
        "apps",
        "v1",
        &["controllerrevisions", "daemonsets", "deployments", "replicasets", "statefulsets"],
    ),
    ("autoscaling", "v2", &["horizontalpodautoscalers"]),
    ("batch", "v1", &["cronjobs", "jobs"]),
    ("networking.k8s.io", "v1", &["ingresses", "networkpolicies"]),
    ("policy", "v1", &["poddisruptionbudgets"]),
    (
        "rbac.authorization.k8s.io",
        "v1",
        &["clusterrolebindings", "clusterroles", "rolebindings", "roles"],
    ),
    ("storage.k8s.io", "v1", &["storageclasses"]),
];

/// Each resource with its `apiVersion`.
pub fn each() -> Vec<Value> {
    let of_api = |(group, version, resources): (&str, &str, &[&str])| {
        let api_version = owner_references_policy::kinds::join_api_version(group, version);
        Vec::from_iter(
            resources.iter().map(|it| json!({"apiVersion": api_version, "resource": it})),
        )
    };
    LISTED.into_iter().flat_map(of_api).collect()
}

/// The `rules` of the module's metadata, as YAML.
pub fn metadata_rules() -> String {
    let rules = LISTED.map(|(group, version, resources)| {
        let resources = resources.join(", ");
        format!(
            "  - apiGroups: [{group:?}]\n    apiVersions: [{version}]\n    resources: [{resources}]\n    operations: [CREATE, UPDATE]\n"
        )
    });
    rules.concat()
}
