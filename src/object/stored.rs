//! What the rules on DELETE read of a stored object. It holds none of the object's data.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Metadata, OwnerReference};
use crate::json::{Map, map, maps, or_default};

/// A stored object.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Stored {
    /// The object's metadata.
    pub metadata: Metadata,
    /// Empty if the object is cluster-scoped.
    pub namespace: String,
    /// The label `owner-references-policy/protect`, if it is `true` or `false`.
    pub label: Option<bool>,
    /// Whether a PersistentVolumeClaim names its volume, as it does from the moment that it is bound.
    pub is_bound: bool,
    /// The `apiVersion` and `kind` that a CustomResourceDefinition serves, if it serves any version.
    pub defines: Option<(String, String)>,
}

impl Stored {
    /// The fields to ask a host for. Only a PersistentVolumeClaim needs more than its metadata.
    pub(crate) fn fields_of(kind: &str) -> &'static [&'static str] {
        const FIELDS: &[&str] = &[
            "spec.volumeName",
            "metadata.deletionTimestamp",
            "metadata.finalizers",
            "metadata.labels",
            "metadata.name",
            "metadata.namespace",
            "metadata.ownerReferences",
            "metadata.uid",
        ];
        FIELDS.get(usize::from(kind != "PersistentVolumeClaim")..).unwrap_or_default()
    }

    /// Reads an object of any kind.
    pub(crate) fn from_json(json: &str) -> serde_json::Result<Self> {
        let Map(WireObject { metadata, spec }) = serde_json::from_str(json)?;
        // The spec of any other kind may have these fields in another shape.
        let spec = spec.and_then(|spec| serde_json::from_str::<Map<WireSpec>>(spec.get()).ok());
        let WireSpec { volume_name, group, names, versions } = spec.unwrap_or_default().0;
        let served = versions.into_iter().find(|version| version.served);
        let WireMetadata { name, uid, owner_references, finalizers, deletion_timestamp, .. } =
            metadata;
        Ok(Self {
            metadata: Metadata {
                name,
                uid,
                owner_references,
                finalizers,
                deletion_timestamp,
                deletion_grace_period_seconds: None,
            },
            namespace: metadata.namespace,
            label: metadata.labels.protect.parse().ok(),
            is_bound: !volume_name.is_empty(),
            defines: served.map(|version| (format!("{group}/{}", version.name), names.kind)),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireObject<'a> {
    #[serde(deserialize_with = "map")]
    metadata: WireMetadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireMetadata {
    #[serde(deserialize_with = "or_default")]
    name: String,
    #[serde(deserialize_with = "or_default")]
    namespace: String,
    #[serde(deserialize_with = "or_default")]
    uid: String,
    #[serde(deserialize_with = "maps")]
    owner_references: Vec<OwnerReference>,
    #[serde(deserialize_with = "or_default")]
    finalizers: Vec<String>,
    deletion_timestamp: Option<String>,
    #[serde(deserialize_with = "map")]
    labels: WireLabels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireLabels {
    #[serde(rename = "owner-references-policy/protect", deserialize_with = "or_default")]
    protect: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireSpec {
    #[serde(deserialize_with = "or_default")]
    volume_name: String,
    group: String,
    #[serde(deserialize_with = "map")]
    names: WireNames,
    #[serde(deserialize_with = "maps")]
    versions: Vec<WireVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireNames {
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireVersion {
    name: String,
    served: bool,
}
