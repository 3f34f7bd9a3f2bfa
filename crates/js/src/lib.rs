//! The rules for JavaScript. Everything crosses as JSON text; `js/package` gives it types.

mod explain;
mod host;
mod manifests;

use owner_references_policy::{Decision, Request, Response, Settings};
use serde_json::{Map, Value, json};
use wasm_bindgen::prelude::*;

use crate::host::Bridge;

/// The AdmissionResponse, without its `uid` and with its `patch` not yet in base64.
#[wasm_bindgen]
pub async fn evaluate(request: String, settings: String, bridge: Bridge) -> String {
    let response = match (Request::from_json(&request), Settings::from_json(&settings)) {
        (Err(error), _) => to_json(Response::malformed(&error), &Decision::default()),
        (_, Err(error)) => to_json(Response::misconfigured(&error), &Decision::default()),
        (Ok(request), Ok(mut settings)) => {
            settings.list_crds = Some(settings.list_crds() && bridge.can_list());
            let host = host::Host { bridge, requester: &request.user };
            let decision = owner_references_policy::evaluate(&request, &settings, &host).await;
            to_json(Response::new(&request, &settings, &decision), &decision)
        }
    };
    response.to_string()
}

/// Why the settings are refused, if they are.
#[wasm_bindgen(js_name = settingsError)]
pub fn settings_error(settings: &str) -> Option<String> {
    Settings::from_json(settings).err().map(|error| error.to_string())
}

fn to_json(response: Response, decision: &Decision) -> Value {
    let mut json = json!({"allowed": response.refusal.is_none()});
    if let Some(refusal) = response.refusal {
        json["status"] = json!({"code": refusal.code, "message": refusal.message});
    }
    if !response.warnings.is_empty() {
        json["warnings"] = response.warnings.into();
    }
    if !response.audit_annotations.is_empty() {
        json["auditAnnotations"] = Map::from_iter(
            response.audit_annotations.into_iter().map(|(key, text)| (key.into(), text.into())),
        )
        .into();
    }
    if let Some(patch) = decision.json_patch() {
        (json["patchType"], json["patch"]) = ("JSONPatch".into(), patch.into());
    }
    json
}
