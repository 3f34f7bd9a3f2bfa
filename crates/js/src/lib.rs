//! The rules for JavaScript. Everything crosses as JSON text; `js/package` gives it types.

mod explain;
mod host;
mod manifests;

use owner_references_policy::policy::{self, Decision, Request, Response, Settings};
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::host::Bridge;

/// The AdmissionResponse, without its `uid`.
#[wasm_bindgen]
pub async fn evaluate(request: String, settings: String, bridge: Bridge) -> String {
    let response = match (Request::from_json(&request), Settings::from_json(&settings)) {
        (Err(error), _) => Response::malformed(&error).to_admission(None),
        (_, Err(error)) => Response::misconfigured(&error).to_admission(None),
        (Ok(request), Ok(mut settings)) => {
            settings.list_crds = Some(settings.list_crds() && bridge.can_list());
            let host = host::Host { bridge, requester: &request.user };
            let decision = policy::evaluate(&request, &settings, &host).await;
            admission_response(&request, &settings, &decision)
        }
    };
    response.to_string()
}

/// Why the settings are refused, if they are.
#[wasm_bindgen(js_name = settingsError)]
pub fn settings_error(settings: &str) -> Option<String> {
    Settings::from_json(settings).err().map(|error| error.to_string())
}

fn admission_response(request: &Request, settings: &Settings, decision: &Decision) -> Value {
    Response::new(request, settings, decision).to_admission(decision.json_patch())
}
