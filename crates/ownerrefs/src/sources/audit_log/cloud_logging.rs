//! GKE: an entry of Google Cloud Logging. It has no groups.

use serde::Deserialize;
use serde_json::{Value, json};

use super::decoded::Decoded;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LogEntry {
    proto_payload: Value,
    /// The event's annotations.
    #[serde(default)]
    labels: Value,
    #[serde(default)]
    timestamp: String,
}

pub fn decode(record: &[u8]) -> Option<Decoded> {
    let LogEntry { proto_payload: payload, labels, timestamp } =
        serde_json::from_slice(record).ok()?;
    if payload["serviceName"] != "k8s.io" {
        return Some(Decoded::Unrelated);
    }
    // Such as `io.k8s.apps.v1.deployments.create`.
    let verb = payload["methodName"].as_str()?.rsplit('.').next()?;
    let message = payload["response"]["message"].as_str().or(payload["status"]["message"].as_str());
    // A body with nothing but its `@type` was not logged, as is the case for what is no JSON object.
    let body = |key: &str| payload[key].as_object().filter(|it| it.keys().any(|it| it != "@type"));
    let event = json!({
        "verb": verb,
        "requestURI": if labels.get("command.gke.io/dryRun").is_some() { "?dryRun=All" } else { "" },
        "stageTimestamp": timestamp,
        "user": {"username": payload["authenticationInfo"]["principalEmail"]},
        "objectRef": payload["resourceName"].as_str().and_then(object_ref),
        "responseStatus": {
            "code": http_status(&payload["status"]["code"]), "message": message.unwrap_or_default(),
        },
        "requestObject": body("request"),
        "responseObject": body("response"),
        "annotations": labels,
    });
    Some(Decoded::Event(event.to_string()))
}

/// Reads `GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]]`.
fn object_ref(resource_name: &str) -> Option<Value> {
    let parts: Vec<_> = resource_name.split('/').collect();
    let [group, _version, path @ ..] = &parts[..] else { return None };
    let (namespace, path) = match path {
        ["namespaces", namespace] | ["namespaces", namespace, "status" | "finalize"] => {
            (*namespace, path)
        }
        ["namespaces", namespace, rest @ ..] => (*namespace, rest),
        _ => ("", path),
    };
    let [resource, name, subresource] = [0, 1, 2].map(|at| path.get(at).copied().unwrap_or(""));
    Some(json!({
        "apiGroup": if *group == "core" { "" } else { group },
        "resource": resource, "subresource": subresource, "namespace": namespace, "name": name,
    }))
}

/// The status is a `google.rpc.Code`, which is left out if it is zero.
fn http_status(code: &Value) -> u16 {
    const ALREADY_EXISTS: u64 = 6;
    match code.as_u64() {
        None | Some(0) => 200,
        Some(ALREADY_EXISTS) => 409,
        // Other failures are told apart by their messages.
        Some(_) => 400,
    }
}
