//! Objects and rules that several tests need.

use crate::{api::Api, cases::namespace, items, yaml};
use serde_json::{Value, json};

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}})
}

pub fn config_map(namespace: &str, name: &str) -> Value {
    object("v1", "ConfigMap", namespace, name)
}

pub fn claim(namespace: &str, name: &str) -> Value {
    let mut claim = object("v1", "PersistentVolumeClaim", namespace, name);
    claim["spec"] = yaml("{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}");
    claim
}

/// A pod on a node that mounts `claim`. With no grace period, it can go without a kubelet.
pub fn pod_on_claim(api: &Api, namespace: &str, name: &str, claim: &str) -> Value {
    api.ensure(&[object("v1", "Node", "", "node")]);
    let mut pod = object("v1", "Pod", namespace, name);
    pod["spec"] = json!({
        "nodeName": "node", "terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "i"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
    });
    api.create(&pod).ok()
}

/// A Deployment, ReplicaSet, StatefulSet, DaemonSet or Job whose pods are labelled `app: <name>`.
pub fn workload(kind: &str, namespace: &str, name: &str) -> Value {
    let mut workload =
        object(if kind == "Job" { "batch/v1" } else { "apps/v1" }, kind, namespace, name);
    workload["spec"]["template"] = json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "c", "image": "i"}], "tolerations": [{"operator": "Exists"}]},
    });
    match kind {
        "Job" => workload["spec"]["template"]["spec"]["restartPolicy"] = "Never".into(),
        _ => workload["spec"]["selector"] = json!({"matchLabels": {"app": name}}),
    }
    workload
}

/// A StatefulSet whose claim template has these references.
pub fn stateful_set(namespace: &str, name: &str, references: &[Value]) -> Value {
    let mut set = workload("StatefulSet", namespace, name);
    let template = json!({"metadata": {"name": "data", "ownerReferences": references}, "spec": claim("", "")["spec"]});
    set["spec"]["volumeClaimTemplates"] = json!([template]);
    set
}

pub fn owned(mut object: Value, references: &[Value]) -> Value {
    object["metadata"]["ownerReferences"] = references.into();
    object
}

pub fn blocking(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "blockOwnerDeletion": true})
}

pub fn set_references(references: &[Value]) -> Value {
    json!({"metadata": {"ownerReferences": references}})
}

pub fn set_finalizers(finalizers: &[&str]) -> Value {
    json!({"metadata": {"finalizers": finalizers}})
}

pub fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

/// Makes a namespace, and a client for a user of the same name with `rules` in it.
pub fn tenant(admin: &Api, name: &str, rules: &[Value]) -> Api {
    admin.ensure(&[namespace(name)]);
    admin.grant(name, Some(name), rules);
    admin.acting_as(name)
}

pub fn pods_of(api: &Api, namespace: &str, app: &str) -> Vec<Value> {
    api.list("v1", "Pod", namespace)
        .into_iter()
        .filter(|pod| pod["metadata"]["labels"]["app"] == app)
        .collect()
}

pub fn has_finalizer(object: &Value, finalizer: &str) -> bool {
    items(&object["metadata"]["finalizers"]).contains(&finalizer.into())
}

/// The rules that a message prints, each with the namespace of its Role, read as a user would read them.
pub fn printed_rules(message: &str) -> Vec<(Option<&str>, Value)> {
    let printed = message.split("needs a ").skip(1).map(|rest| {
        let (role, rest) = rest.split_once(" with ").unwrap();
        (role.strip_prefix("Role in namespace "), yaml(&rest[..=rest.find('}').unwrap()]))
    });
    printed.collect()
}

pub fn grant_printed(admin: &Api, user: &str, message: &str) {
    let rules = printed_rules(message);
    assert!(!rules.is_empty(), "no rule in: {message}");
    for (namespace, rule) in rules {
        admin.grant(user, namespace, &[rule]);
    }
}

pub fn every_rule_on_deny() -> Value {
    yaml("{claimTemplates: deny, invalidOwners: deny, finalizers: deny, claimsInUse: deny}")
}
