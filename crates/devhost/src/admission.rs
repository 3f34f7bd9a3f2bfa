//! From an AdmissionRequest through the module to an AdmissionResponse.

use anyhow::{Result, bail};
use base64::prelude::*;
use kubewarden_policy_sdk::{response::ValidationResponse, settings::SettingsValidationResponse};
use serde_json::{Value, json};

use crate::{calls::Host, module::Module};

/// A module with its settings and rights, as a ClusterAdmissionPolicy sets them.
pub struct Policy<'a> {
    /// The module.
    pub module: &'a Module,
    /// Its settings.
    pub settings: Value,
    /// Whether it may change objects.
    pub mutating: bool,
    /// Its host.
    pub host: Host,
}

impl Policy<'_> {
    /// Fails unless the module accepts the settings.
    pub fn validate_settings(&self) -> Result<()> {
        let reply = self.module.call(
            "validate_settings",
            self.settings.to_string().as_bytes(),
            &self.host,
        )?;
        let SettingsValidationResponse { valid, message } = serde_json::from_slice(&reply)?;
        if !valid {
            bail!("Provided settings are not valid: {}", message.unwrap_or_default());
        }
        Ok(())
    }

    /// The AdmissionResponse. A guest error or a timeout is a refusal.
    pub fn admit(&self, request: &Value) -> Value {
        let mut response = self.evaluate(request).unwrap_or_else(|error| {
            json!({"allowed": false, "status": {"code": 500, "message": format!("internal server error: {error}")}})
        });
        response["uid"] = request["uid"].clone();
        response
    }

    fn evaluate(&self, request: &Value) -> Result<Value> {
        let payload = format!(r#"{{"request":{request},"settings":{}}}"#, self.settings);
        let reply: ValidationResponse = serde_json::from_slice(&self.module.call(
            "validate",
            payload.as_bytes(),
            &self.host,
        )?)?;
        let mut response = json!({"allowed": reply.accepted, "auditAnnotations": reply.audit_annotations, "warnings": reply.warnings});
        if reply.message.is_some() || reply.code.is_some() {
            response["status"] = json!({"message": reply.message, "code": reply.code});
        }
        let patch =
            reply.mutated_object.map(|object| json_patch::diff(&request["object"], &object));
        if let Some(patch) = patch.filter(|patch| !patch.is_empty()) {
            if !self.mutating {
                bail!(
                    "the policy attempted to mutate the request, but it is currently configured to not allow mutations"
                );
            }
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(serde_json::to_vec(&patch)?).into();
        }
        Ok(response)
    }
}
