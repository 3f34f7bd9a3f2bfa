//! The calls that a module makes to its host.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A call, in the shape that `kwctl` records it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Call {
    #[serde(rename = "KubernetesCanI")]
    CanI { request: SubjectAccessReview, disable_cache: bool },
    #[serde(rename = "KubernetesGetResource")]
    Get {
        api_version: String,
        kind: String,
        name: String,
        namespace: Option<String>,
        disable_cache: bool,
        field_masks: Option<BTreeSet<String>>,
    },
    #[serde(rename = "KubernetesListResourceAll")]
    ListAll {
        api_version: String,
        kind: String,
        label_selector: Option<String>,
        field_selector: Option<String>,
        field_masks: Option<BTreeSet<String>>,
    },
    #[serde(rename = "KubernetesListResourceNamespace")]
    ListNamespace {
        api_version: String,
        kind: String,
        namespace: String,
        label_selector: Option<String>,
        field_selector: Option<String>,
        field_masks: Option<BTreeSet<String>>,
    },
}

/// May this user do this?
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SubjectAccessReview {
    pub groups: Option<Vec<String>>,
    pub resource_attributes: ResourceAttributes,
    pub user: String,
}

/// What the user wants to do.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceAttributes {
    pub group: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub resource: String,
    pub subresource: Option<String>,
    pub verb: String,
    pub version: Option<String>,
}

impl Call {
    fn parse(operation: &str, payload: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct CanI {
            subject_access_review: SubjectAccessReview,
            disable_cache: bool,
        }

        // A get or a list is recorded with the very fields that the module sends.
        let recorded_as = |variant: &str| {
            serde_json::from_value(json!({variant: serde_json::from_slice::<Value>(payload)?}))
        };
        let call = match operation {
            "can_i" => serde_json::from_slice(payload).map(|call: CanI| Self::CanI {
                request: call.subject_access_review,
                disable_cache: call.disable_cache,
            }),
            "get_resource" => recorded_as("KubernetesGetResource"),
            "list_resources_all" => recorded_as("KubernetesListResourceAll"),
            "list_resources_by_namespace" => recorded_as("KubernetesListResourceNamespace"),
            _ => return Err(format!("unknown operation: {operation}")),
        };
        call.map_err(|error| error.to_string())
    }

    /// The kind that a get or list reads, and its field masks.
    fn reads(&self) -> Option<(&str, &str, Option<&BTreeSet<String>>)> {
        match self {
            Self::CanI { .. } => None,
            Self::Get { api_version, kind, field_masks, .. }
            | Self::ListAll { api_version, kind, field_masks, .. }
            | Self::ListNamespace { api_version, kind, field_masks, .. } => {
                Some((api_version, kind, field_masks.as_ref()))
            }
        }
    }

    /// The fields that a get or list asks for, unless it wants them all.
    pub fn field_masks(&self) -> Option<&BTreeSet<String>> {
        self.reads()?.2
    }
}

/// The error with which Kubewarden reports that an object does not exist.
pub fn not_found(api_version: &str, kind: &str, name: &str, namespace: Option<&str>) -> String {
    format!("Cannot find {api_version}/{kind} named '{name}' inside of namespace '{namespace:?}'")
}

/// An entry of `contextAwareResources`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ContextAwareResource {
    /// The group and version.
    pub api_version: String,
    /// The kind.
    pub kind: String,
}

/// Answers calls with JSON or an error text.
pub type Backend = Arc<dyn Fn(&Call) -> Result<String, String> + Send + Sync>;

/// What a module may ask, and who answers.
#[derive(Clone)]
pub struct Host {
    /// The kinds that it may get and list.
    pub readable: Vec<ContextAwareResource>,
    /// Who answers.
    pub backend: Backend,
}

impl Host {
    /// A host with no cluster.
    pub fn disconnected() -> Self {
        Self {
            readable: Vec::new(),
            backend: Arc::new(|_| Err("kube::Client was not initialized properly".into())),
        }
    }

    /// Answers a waPC host call.
    pub fn call(
        &self,
        binding: &str,
        namespace: &str,
        operation: &str,
        payload: &[u8],
    ) -> Result<Vec<u8>, String> {
        if (binding, namespace) != ("kubewarden", "kubernetes") {
            return Err(format!("unknown namespace: {namespace}"));
        }
        let call = Call::parse(operation, payload)?;
        if let Some((api_version, kind, _)) = call.reads()
            && !self
                .readable
                .iter()
                .any(|resource| resource.api_version == api_version && resource.kind == kind)
        {
            return Err(format!(
                "Policy has not been granted access to Kubernetes {api_version}/{kind} resources. \
                 The violation has been reported."
            ));
        }
        (self.backend)(&call)
            .map(String::into_bytes)
            .map_err(|error| format!("Callback evaluation failure: {error}"))
    }
}
