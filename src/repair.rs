//! Turns flags off, and touches nothing else.

use std::collections::BTreeSet;

use crate::{
    decision::Repair, finding::Owners, object::OwnerReference, request::Request,
    rules::block_owner_deletion::newly_blocking,
};

/// The repairs for the newly blocking references to `refused` owners.
pub(crate) fn plan<'f>(
    request: &Request,
    refused: impl Iterator<Item = &'f Owners>,
) -> Vec<Repair> {
    let mut owners = BTreeSet::new();
    for Owners { api_version, kind, names } in refused {
        owners.extend(names.iter().map(|name| (api_version, kind, name)));
    }
    if owners.is_empty() {
        return Vec::new();
    }
    newly_blocking(request)
        .into_iter()
        .filter(|new| {
            owners.contains(&(&new.reference.api_version, &new.reference.kind, &new.reference.name))
        })
        // Going back to the stored value, even an absent one, is no change and so needs no `delete`.
        .map(|new| Repair {
            index: new.index,
            flag: new.stored.map_or(Some(false), |old| old.block_owner_deletion),
        })
        .collect()
}

pub(crate) fn apply(references: &[OwnerReference], repairs: &[Repair]) -> Vec<OwnerReference> {
    let mut references = references.to_vec();
    for repair in repairs {
        if let Some(reference) = references.get_mut(repair.index) {
            reference.block_owner_deletion = repair.flag;
        }
    }
    references
}
