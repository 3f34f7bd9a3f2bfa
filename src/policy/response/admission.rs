//! The `response` of an AdmissionReview, for a front end that answers the API server itself.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde::Serialize;

/// Serializes as Kubernetes' AdmissionResponse.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionResponse {
    #[serde(skip_serializing_if = "Option::is_none")]
    uid: Option<String>,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
struct Status {
    code: u16,
    message: String,
}

impl AdmissionResponse {
    /// An admission, or with an HTTP status and a message a refusal.
    pub fn new(
        refusal: Option<(u16, String)>,
        warnings: Vec<String>,
        audit_annotations: BTreeMap<String, String>,
    ) -> Self {
        let status = refusal.map(|(code, message)| Status { code, message });
        Self { allowed: status.is_none(), status, warnings, audit_annotations, ..Self::default() }
    }

    /// This response, for the request with `uid`.
    pub fn with_uid(self, uid: Option<&str>) -> Self {
        Self { uid: uid.map(Into::into), ..self }
    }

    /// This response, with a JSON Patch such as [`Decision::json_patch`](crate::policy::Decision::json_patch).
    pub fn with_patch(self, patch: Option<&str>) -> Self {
        let patch = patch.map(|patch| BASE64_STANDARD.encode(patch));
        Self { patch_type: patch.as_ref().map(|_| "JSONPatch"), patch, ..self }
    }
}
