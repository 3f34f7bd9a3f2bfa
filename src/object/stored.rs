//! What the rules on DELETE read of a stored object. It holds none of the object's data.

use serde::Deserialize;

use super::{Metadata, OwnerReference};
use crate::json::{Map, map, maps, or_default};

#[derive(Debug, Clone, Default)]
pub struct Stored {
    pub metadata: Metadata,
    /// Empty if the object is cluster-scoped.
    pub namespace: String,
    /// The label `owner-references-policy/protect`, if it is `true` or `false`.
    pub label: Option<bool>,
}

impl Stored {
    /// The fields to ask a host for.
    pub(crate) const FIELDS: &[&str] = &[
        "metadata.deletionTimestamp",
        "metadata.finalizers",
        "metadata.labels",
        "metadata.name",
        "metadata.namespace",
        "metadata.ownerReferences",
        "metadata.uid",
    ];

    pub(crate) fn from_json(json: &str) -> serde_json::Result<Self> {
        let Map(WireObject { metadata }) = serde_json::from_str(json)?;
        let WireMetadata { name, uid, owner_references, finalizers, deletion_timestamp, .. } =
            metadata;
        let (namespace, label) = (metadata.namespace, metadata.labels.protect.parse().ok());
        let metadata = Metadata { name, uid, owner_references, finalizers, ..Metadata::default() };
        Ok(Self { metadata: Metadata { deletion_timestamp, ..metadata }, namespace, label })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireObject {
    #[serde(deserialize_with = "map")]
    metadata: WireMetadata,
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
