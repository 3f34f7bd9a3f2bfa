//! The custom section in which a module carries its `metadata.yml`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wasm_encoder::{CustomSection, Section};
use wasmparser::{Parser, Payload};

use crate::calls::ContextAwareResource;

const SECTION: &str = "io.kubewarden.metadata";

/// The contents of `metadata.yml`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[allow(missing_docs)] // The fields are Kubewarden's.
pub struct Metadata {
    pub protocol_version: Option<String>,
    pub rules: Vec<k8s_openapi::api::admissionregistration::v1::RuleWithOperations>,
    pub annotations: BTreeMap<String, String>,
    pub mutating: bool,
    pub background_audit: bool,
    pub execution_mode: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_type: Option<String>,
    #[serde(default)]
    pub context_aware_resources: Vec<ContextAwareResource>,
    #[serde(default)]
    pub host_capabilities: Vec<String>,
}

impl Metadata {
    /// The metadata of an annotated module.
    pub fn of(module: &[u8]) -> Result<Option<Self>> {
        for payload in Parser::new(0).parse_all(module) {
            if let Payload::CustomSection(section) = payload?
                && section.name() == SECTION
            {
                return Ok(Some(serde_json::from_slice(section.data())?));
            }
        }
        Ok(None)
    }

    /// Appends this metadata and the usage text to `module`.
    pub fn annotate(mut self, module: &mut Vec<u8>, usage: Option<String>) -> Result<()> {
        self.protocol_version = Some("v1".into());
        self.annotations.extend(usage.map(|usage| ("io.kubewarden.policy.usage".into(), usage)));
        CustomSection { name: SECTION.into(), data: serde_json::to_vec(&self)?.into() }
            .append_to(module);
        Ok(())
    }
}
