//! Requests for the rules' unit tests. Whole responses are tested by `policy-tests/fixtures`.

use serde_json::{Value, json};

use crate::policy::request::Request;

/// An update of the object `db/c` of a resource, from `old` to `new`.
pub fn update(group: &str, resource: &str, old: Value, new: Value) -> Request {
    let request = json!({
        "operation": "UPDATE", "userInfo": {"username": "ann"}, "namespace": "db", "name": "c",
        "resource": {"group": group, "resource": resource}, "oldObject": old, "object": new,
    });
    Request::from_json(&request.to_string()).unwrap()
}

/// An update of one field of a ConfigMap's metadata.
pub fn change(field: &str, old: Value, new: Value) -> Request {
    update("", "configmaps", json!({"metadata": {field: old}}), json!({"metadata": {field: new}}))
}

/// A reference to a Pod.
pub fn reference(uid: &str, blocking: Option<bool>) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "name": uid, "uid": uid, "blockOwnerDeletion": blocking})
}
