//! From an AdmissionRequest through the module to an AdmissionResponse.

use std::time::Duration;

use anyhow::{Result, bail};
use kubewarden_policy_sdk::{response::ValidationResponse, settings::SettingsValidationResponse};
use owner_references_policy::response::AdmissionResponse;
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
        let response = self.evaluate(request).unwrap_or_else(|error| {
            let refusal = (500, format!("internal server error: {error}"));
            AdmissionResponse::new(
                (!self.monitor).then_some(refusal),
                Vec::new(),
                Default::default(),
            )
        });
        json!(response.with_uid(request["uid"].as_str()))
    }

    fn evaluate(&self, request: &Value) -> Result<AdmissionResponse> {
        let payload = format!(r#"{{"request":{request},"settings":{}}}"#, self.settings);
        let reply =
            self.module.call_within(self.timeout, "validate", payload.as_bytes(), &self.host)?;
        let reply: ValidationResponse = serde_json::from_slice(&reply)?;
        let refusal = (!reply.accepted && !self.monitor)
            .then(|| (reply.code.unwrap_or(400), reply.message.unwrap_or_default()));
        let patch = reply
            .mutated_object
            .map(|object| json_patch::diff(&request["object"], &object))
            .filter(|patch| !patch.is_empty() && !self.monitor);
        if patch.is_some() && !self.mutating {
            bail!(
                "the policy attempted to mutate the request, but it is currently configured to not allow mutations"
            );
        }
        let annotations = reply.audit_annotations.into_iter().flatten().collect();
        let patch = patch.map(|patch| json!(patch).to_string());
        Ok(AdmissionResponse::new(refusal, reply.warnings.unwrap_or_default(), annotations)
            .with_patch(patch.as_deref()))
    }
}
