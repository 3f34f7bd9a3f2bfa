//! The few fields of an object that the rules read. The rest is skipped, not parsed.

pub mod pod;
pub mod stored;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::json::{map, maps, or_default};

/// One entry of `metadata.ownerReferences`. Equality is the API server's: `false` is not absent.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    #[serde(deserialize_with = "or_default")]
    pub uid: String,
    #[serde(deserialize_with = "or_default")]
    pub api_version: String,
    #[serde(deserialize_with = "or_default")]
    pub kind: String,
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    pub controller: Option<bool>,
    /// Whether a foreground deletion of the owner waits for this dependent.
    pub block_owner_deletion: Option<bool>,
}

impl OwnerReference {
    pub fn is_blocking(&self) -> bool {
        self.block_owner_deletion == Some(true)
    }
}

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
    #[serde(deserialize_with = "or_default")]
    pub finalizers: Vec<String>,
    pub deletion_timestamp: Option<String>,
    pub deletion_grace_period_seconds: Option<i64>,
}

/// Anything of which only the metadata matters, such as a claim template.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct WithMetadata {
    #[serde(deserialize_with = "map")]
    pub metadata: Metadata,
}

/// The part of a StatefulSet's `spec` that holds references.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatefulSetSpec {
    #[serde(deserialize_with = "maps")]
    volume_claim_templates: Vec<WithMetadata>,
}

impl StatefulSetSpec {
    pub fn into_claim_templates(self) -> Vec<Metadata> {
        self.volume_claim_templates.into_iter().map(|template| template.metadata).collect()
    }
}

/// Whether storing `new` changes the list `old`. The API server drops exact duplicates after
/// mutating admission, so those are no change.
pub(crate) fn references_differ(old: &[OwnerReference], new: &[OwnerReference]) -> bool {
    if new.len() <= old.len() {
        return old != new;
    }
    let mut seen = BTreeSet::new();
    !new.iter().filter(|reference| seen.insert(*reference)).eq(old)
}

/// References grouped by the kind that they name, the kinds in order.
pub(crate) fn by_kind<'r>(
    references: impl IntoIterator<Item = &'r OwnerReference>,
) -> Vec<Vec<&'r OwnerReference>> {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for reference in references {
        kinds.entry((&reference.api_version, &reference.kind)).or_default().push(reference);
    }
    kinds.into_values().collect()
}
