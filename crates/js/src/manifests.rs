//! A host that answers from manifests.

use owner_references_policy::{
    cluster::{Access, Cluster, Query, User, poll_once},
    text::printable,
};
use ownerrefs_model::{Manifests, manifest};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

/// Throws as JSON text, from which the package makes a `ManifestError`.
pub fn thrown(error: manifest::Error) -> String {
    let reason = printable(&error.cause, 1024);
    json!({"input": *error.location.file, "line": error.location.line, "reason": reason})
        .to_string()
}

/// Roles, bindings, definitions and other objects, on top of Kubernetes' defaults.
#[wasm_bindgen]
pub struct Offline {
    manifests: Manifests,
    skipped: Vec<usize>,
}

#[wasm_bindgen]
impl Offline {
    /// Reads YAML or JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str, default_namespace: &str) -> Result<Self, String> {
        let mut manifests = Manifests::new(default_namespace);
        let skipped = manifests.read("manifests", text.as_bytes()).map_err(thrown)?;
        Ok(Self { manifests, skipped: skipped.iter().map(|location| location.line).collect() })
    }

    /// The lines of documents that are no Kubernetes objects.
    pub fn skipped(&self) -> Vec<usize> {
        self.skipped.clone()
    }

    /// Answers the spec of a SubjectAccessReview.
    pub fn allows(&self, spec: &str) -> bool {
        let spec: Value = serde_json::from_str(spec).unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let keys = ["verb", "group", "version", "resource", "subresource", "namespace", "name"];
        let [verb, group, version, resource, subresource, namespace, name] =
            keys.map(|key| text(&spec["resourceAttributes"][key]));
        let groups: Vec<_> = spec["groups"].as_array().into_iter().flatten().map(text).collect();
        let user = User { name: text(&spec["user"]), groups };
        let access = Access { verb, group, version, resource, subresource, namespace, name };
        self.manifests.rbac.allows(&user, &access)
    }

    /// As JSON text: the object with this name, or with no name a list.
    pub fn find(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<String>,
        name: Option<String>,
    ) -> Option<String> {
        let query =
            Query { api_version, kind, namespace: namespace.as_deref(), fields: &[], fresh: false };
        match name {
            Some(name) => poll_once(self.manifests.get(&query, &name))?.ok()?,
            None => poll_once(self.manifests.list(&query))?.ok(),
        }
    }
}
