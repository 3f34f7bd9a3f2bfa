//! The custom section in which a module carries its `metadata.yml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};

use crate::calls::ContextAwareResource;

const SECTION: &str = "io.kubewarden.metadata";
const CUSTOM_SECTION_ID: u8 = 0;

/// The contents of `metadata.yml`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Metadata {
    pub protocol_version: Option<String>,
    pub rules: Vec<Rule>,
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

/// Which writes a module is meant for.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    pub operations: Vec<String>,
    pub resources: Vec<String>,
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
        let contents = [with_length(SECTION.as_bytes())?, serde_json::to_vec(&self)?].concat();
        module.push(CUSTOM_SECTION_ID);
        module.extend(with_length(&contents)?);
        Ok(())
    }
}

/// `bytes` after their length, as WebAssembly stores names and sections.
fn with_length(bytes: &[u8]) -> Result<Vec<u8>> {
    let encoded = bytes.len().try_into().ok().and_then(leb128fmt::encode_u32);
    let (length, used) = encoded.context("the metadata is too large")?;
    Ok([&length[..used], bytes].concat())
}
