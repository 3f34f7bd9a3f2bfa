//! From an AdmissionRequest through the module to an AdmissionResponse.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, bail};
use base64::prelude::*;
use json_patch::Patch;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{calls::Host, module::Module};

/// A module's answer to `validate`.
#[derive(Default, Serialize, Deserialize)]
pub struct ValidationResponse {
    pub accepted: bool,
    pub message: Option<String>,
    pub code: Option<u16>,
    pub mutated_object: Option<Value>,
    pub audit_annotations: Option<BTreeMap<String, String>>,
    pub warnings: Option<Vec<String>>,
}

/// A module's answer to `validate_settings`.
#[derive(Serialize, Deserialize)]
pub struct SettingsValidationResponse {
    pub valid: bool,
    pub message: Option<String>,
}

/// A module with its settings and rights, as a ClusterAdmissionPolicy sets them.
#[derive(Clone)]
pub struct Policy<'a> {
    /// The module.
    pub module: &'a Module,
    /// Its settings.
    pub settings: Value,
    /// Whether it may change objects.
    pub mutating: bool,
    /// In monitor mode every request is admitted unchanged, and only warnings get through.
    pub monitor: bool,
    /// After this long, waiting on the host included, an evaluation is cut off.
    pub timeout: Duration,
    /// Its host.
    pub host: Host,
}

impl<'a> Policy<'a> {
    /// A policy as `kwctl run` has it: it may mutate, and it refuses.
    pub fn new(module: &'a Module, settings: Value, host: Host) -> Self {
        Self { module, settings, mutating: true, monitor: false, timeout: module.timeout, host }
    }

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

    /// The AdmissionResponse. In protect mode, a guest error or a timeout is a refusal.
    pub fn admit(&self, request: &Value) -> Value {
        let (reply, patch) = self.evaluate(request).unwrap_or_else(|error| {
            let message = Some(format!("internal server error: {error}"));
            (ValidationResponse { code: Some(500), message, ..Default::default() }, None)
        });
        let allowed = reply.accepted || self.monitor;
        let mut response = json!({"allowed": allowed});
        if let Some(uid) = request["uid"].as_str() {
            response["uid"] = json!(uid);
        }
        if !allowed {
            let (code, message) = (reply.code.unwrap_or(400), reply.message.unwrap_or_default());
            response["status"] = json!({"code": code, "message": message});
        }
        if let Some(warnings) = reply.warnings.filter(|warnings| !warnings.is_empty()) {
            response["warnings"] = json!(warnings);
        }
        if let Some(annotations) = reply.audit_annotations.filter(|all| !all.is_empty()) {
            response["auditAnnotations"] = json!(annotations);
        }
        if let Some(patch) = patch {
            response["patchType"] = json!("JSONPatch");
            response["patch"] = json!(BASE64_STANDARD.encode(json!(patch).to_string()));
        }
        response
    }

    /// The module's answer, and the change that it makes.
    fn evaluate(&self, request: &Value) -> Result<(ValidationResponse, Option<Patch>)> {
        let payload = format!(r#"{{"request":{request},"settings":{}}}"#, self.settings);
        let reply =
            self.module.call_within(self.timeout, "validate", payload.as_bytes(), &self.host)?;
        let mut reply: ValidationResponse = serde_json::from_slice(&reply)?;
        let patch = (reply.mutated_object.take())
            .map(|object| json_patch::diff(&request["object"], &object))
            .filter(|patch| !patch.is_empty() && !self.monitor);
        if patch.is_some() && !self.mutating {
            bail!(
                "the policy attempted to mutate the request, but it is currently configured to not allow mutations"
            );
        }
        Ok((reply, patch))
    }
}
