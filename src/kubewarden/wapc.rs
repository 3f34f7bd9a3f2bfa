//! The functions that Kubewarden calls.

use std::collections::BTreeMap;

use kubewarden_policy_sdk::settings::SettingsValidationResponse;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    advice::KubewardenAdvice,
    host::{Host, HostCall},
    lists::CarefulLists,
    scanner,
    splice::{self, Landmarks},
};
use crate::{
    cluster::poll_once,
    json::{Map, WithKeys},
    policy::{
        decision::evaluate,
        request::{
            MalformedRequest,
            wire::{Slices, WireRequest},
        },
        response::Response,
        settings::Settings,
    },
};

#[allow(unsafe_code)] // The host finds this function by name.
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
pub extern "C" fn wapc_init() {
    use wapc_guest::{host_call, register_function};
    register_function("validate", |payload| {
        Ok(validate(payload, &|operation, message| {
            host_call("kubewarden", "kubernetes", operation, message)
                .map_err(|error| error.to_string())
        }))
    });
    register_function("validate_settings", |payload| Ok(validate_settings(payload)));
    register_function("protocol_version", kubewarden_policy_sdk::protocol_version_guest);
}

pub fn validate(payload: &[u8], host: HostCall) -> Vec<u8> {
    answer(payload, host).unwrap_or_else(|refusal| encode(&refusal))
}

pub fn validate_settings(payload: &[u8]) -> Vec<u8> {
    let message = match std::str::from_utf8(payload) {
        Ok(json) => Settings::from_json(json).err().map(|error| error.to_string()),
        Err(_) => Some("invalid settings: the text is not UTF-8".into()),
    };
    serde_json::to_vec(&SettingsValidationResponse { valid: message.is_none(), message })
        .unwrap_or_default()
}

fn answer(payload: &[u8], host: HostCall) -> Result<Vec<u8>, Response> {
    // The SDK's own request type parses both objects in full, and quotes them in its errors.
    #[derive(Deserialize)]
    struct Payload<'a> {
        #[serde(borrow)]
        request: WithKeys<'a, WireRequest<'a>>,
        #[serde(borrow)]
        settings: Option<&'a RawValue>,
    }

    #[derive(Deserialize)]
    struct Text<'a> {
        #[serde(borrow)]
        request: &'a RawValue,
    }

    let read = || {
        let text = std::str::from_utf8(payload)
            .map_err(|_| MalformedRequest::new("the text is not UTF-8"))?;
        let payload: WithKeys<Payload> = serde_json::from_str(text)?;
        let Payload { request: WithKeys { value: request, keys: request_keys }, settings } =
            payload.value;
        let (request, Slices { metadata_keys, user_uid, user_extra }) = request
            .read(|| serde_json::from_str(text).map(|Map(Text { request })| request.get()))?;
        let landmarks = Landmarks { text, payload_keys: payload.keys, request_keys, metadata_keys };
        Ok((request, settings.map_or("", RawValue::get), landmarks, user_uid, user_extra))
    };
    let (request, settings, landmarks, user_uid, user_extra) =
        read().map_err(|error| Response::malformed(&error))?;
    let settings =
        Settings::from_json(settings).map_err(|error| Response::misconfigured(&error))?;
    let host = Host(host);
    let cluster = CarefulLists::new(&host);
    let advice = KubewardenAdvice { user_name: &request.user.name, user_uid, user_extra };
    let unfinished = || Response::refuse(500, &"the evaluation did not finish");
    if scanner::is_scan(&request) {
        let response = poll_once(scanner::judge(&request, &settings, &cluster, &advice));
        return Ok(encode(&response.ok_or_else(unfinished)?));
    }
    let decision = poll_once(evaluate(&request, &settings, &cluster)).ok_or_else(unfinished)?;
    let mut json = encode(&Response::with_advice(&request, &settings, &decision, &advice));
    if !decision.repairs.is_empty() {
        json.pop();
        json.extend_from_slice(br#","mutated_object":"#);
        splice::write_repaired(&mut json, &landmarks, &decision.repairs).ok_or_else(|| {
            Response::malformed(&MalformedRequest::new("a reference cannot be rewritten"))
        })?;
        json.push(b'}');
    }
    Ok(json)
}

/// Kubewarden's own ValidationResponse, from which the host makes the AdmissionResponse.
fn encode(response: &Response) -> Vec<u8> {
    #[derive(Serialize)]
    struct Wire<'a> {
        accepted: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        code: Option<u16>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        warnings: &'a [String],
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        audit_annotations: BTreeMap<&'a str, &'a str>,
    }

    let mut audit_annotations = BTreeMap::new();
    audit_annotations
        .extend(response.audit_annotations.iter().map(|(key, text)| (*key, text.as_str())));
    let refusal = response.refusal.as_ref();
    let wire = Wire {
        accepted: refusal.is_none(),
        message: refusal.map(|refusal| refusal.message.as_str()),
        code: refusal.map(|refusal| refusal.code),
        warnings: &response.warnings,
        audit_annotations,
    };
    // Strings and numbers always serialize, and the host refuses an empty response.
    serde_json::to_vec(&wire).unwrap_or_default()
}
