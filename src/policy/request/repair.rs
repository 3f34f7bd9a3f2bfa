//! A change to `blockOwnerDeletion`, which is all that the policy ever changes.

use std::borrow::Cow;

use crate::object::OwnerReference;

/// A new value for one reference's `blockOwnerDeletion`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Repair {
    /// The reference's place in the request's `metadata.ownerReferences`.
    pub index: usize,
    /// `Some(false)`, or `None` to remove the field.
    pub flag: Option<bool>,
}

/// The references as they will be stored.
pub(crate) fn repaired<'r>(
    references: &'r [OwnerReference],
    repairs: &[Repair],
) -> Cow<'r, [OwnerReference]> {
    let mut references = Cow::Borrowed(references);
    for repair in repairs {
        if let Some(reference) = references.to_mut().get_mut(repair.index) {
            reference.block_owner_deletion = repair.flag;
        }
    }
    references
}
