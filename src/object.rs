//! The few fields of an object that the rules read. The rest is skipped, not parsed.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{map, maps, or_default};

/// One entry of `metadata.ownerReferences`. Equality is the API server's: `false` is not absent.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    /// The owner's UID.
    #[serde(deserialize_with = "or_default")]
    pub uid: String,
    /// The owner's group and version.
    #[serde(deserialize_with = "or_default")]
    pub api_version: String,
    /// The owner's kind.
    #[serde(deserialize_with = "or_default")]
    pub kind: String,
    /// The owner's name.
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    /// Whether the owner is the managing controller.
    pub controller: Option<bool>,
    /// Whether a foreground deletion of the owner waits for this dependent.
    pub block_owner_deletion: Option<bool>,
}

impl OwnerReference {
    /// Whether the reference holds up its owner's deletion.
    pub fn is_blocking(&self) -> bool {
        self.block_owner_deletion == Some(true)
    }
}

/// An object's `metadata`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// Empty under `generateName` until the API server has chosen one.
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    /// Empty until the API server has assigned one.
    #[serde(deserialize_with = "or_default")]
    pub uid: String,
    /// The references, in order and with any duplicates.
    #[serde(deserialize_with = "maps")]
    pub owner_references: Vec<OwnerReference>,
    /// The finalizers.
    #[serde(deserialize_with = "or_default")]
    pub finalizers: Vec<String>,
    /// Set once the object is terminating.
    pub deletion_timestamp: Option<String>,
    /// How long a terminating object has left.
    pub deletion_grace_period_seconds: Option<i64>,
}

/// An object of any kind.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Object<'a> {
    #[serde(deserialize_with = "map")]
    pub metadata: Metadata,
    /// Left raw: its shape depends on the kind, which may come later in the text.
    #[serde(borrow)]
    pub spec: Option<&'a RawValue>,
}

/// Anything of which only the metadata matters, such as a claim template.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct WithMetadata {
    #[serde(deserialize_with = "map")]
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StatefulSetSpec {
    #[serde(deserialize_with = "maps")]
    pub volume_claim_templates: Vec<WithMetadata>,
}

/// The references as the API server stores them: it drops exact duplicates after mutating admission.
pub(crate) fn without_duplicates(references: &[OwnerReference]) -> Vec<&OwnerReference> {
    let mut seen = std::collections::BTreeSet::new();
    references.iter().filter(|reference| seen.insert(*reference)).collect()
}

/// Whether storing `new` changes the list `old`.
pub(crate) fn references_differ(old: &[OwnerReference], new: &[OwnerReference]) -> bool {
    old != new && !without_duplicates(new).into_iter().eq(old)
}

/// References grouped by the kind that they name, each group sorted by name.
pub(crate) fn by_kind<'r>(
    references: impl IntoIterator<Item = &'r OwnerReference>,
) -> Vec<Vec<&'r OwnerReference>> {
    let mut references: Vec<_> = references.into_iter().collect();
    sort_by_owner(&mut references);
    let same_kind = |a: &&OwnerReference, b: &&OwnerReference| {
        a.api_version == b.api_version && a.kind == b.kind
    };
    references.chunk_by(same_kind).map(<[_]>::to_vec).collect()
}

fn sort_by_owner(references: &mut [&OwnerReference]) {
    references.sort_unstable_by_key(|&reference| {
        (&reference.api_version, &reference.kind, &reference.name, &reference.uid)
    });
}
