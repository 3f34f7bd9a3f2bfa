//! What the garbage collector finds when it looks for an owner. `check`, `audit` and `impact` all ask
//! here. The steps are those of the policy's rule `invalidOwners`.

pub use owner_references_policy::policy::garbage_collector::{Dependent, Fault, locate_owner};
use owner_references_policy::{
    kinds::{built_in, group_of, split_api_version},
    object::OwnerReference,
    policy::garbage_collector::compare_owner,
    text::quoted,
};

use super::{Object, Snapshot, store::Key};

/// Why the snapshot does not hold the owner that a reference names.
#[derive(Clone, Copy)]
pub struct Miss {
    pub fault: Fault,
    /// The object that has the owner's UID, or else its name. `None` if the reference alone shows the fault.
    pub instead: Option<usize>,
}

/// What follows for the dependent, as far as the snapshot proves it.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Exists(usize),
    Gone,
    /// The garbage collector cannot look the owner up, and so leaves the dependent alone.
    Unresolvable,
    /// What was read does not tell.
    Unknown,
}

impl Snapshot {
    /// Gets the owner by its kind and name, and compares UIDs.
    pub fn owner(&self, dependent: Dependent, reference: &OwnerReference) -> Result<usize, Miss> {
        let mapping = self.kinds.mapping(&reference.api_version, &reference.kind);
        let namespace = locate_owner(dependent, reference, mapping.as_ref())
            .map_err(|fault| Miss { fault, instead: None })?;
        let named = self.named_by(reference, namespace);
        let named_uid = named.map(|owner| &*self.objects[owner].metadata.uid);
        let fault = compare_owner(reference, named_uid);
        if let Some(holder) = fault.and_then(|_| self.with_uid(&reference.uid)) {
            return Err(Miss { fault: Fault::UidOfAnother, instead: Some(holder) });
        }
        // A manifest that was never stored has no UID to compare.
        let owner = named.filter(|_| fault.is_none() || named_uid == Some(""));
        owner.ok_or(Miss { fault: fault.unwrap_or(Fault::OwnerMissing), instead: named })
    }

    /// Dumps of different times can hold several objects of one name. The one with the UID comes first.
    pub fn named_by(&self, reference: &OwnerReference, namespace: &str) -> Option<usize> {
        self.with_key(Key::NamespaceAndName(namespace, &reference.name))
            .filter(|&index| self.objects[index].is_named_by(reference))
            .max_by_key(|&index| self.objects[index].metadata.uid == reference.uid)
    }

    /// The standing of a reference that the object `index` holds.
    pub fn standing(&self, index: usize, reference: &OwnerReference) -> Standing {
        let object = &self.objects[index];
        match self.owner(object.as_dependent(), reference).map_err(|miss| miss.fault) {
            Ok(owner) => Standing::Exists(owner),
            Err(Fault::SelfReference) => Standing::Exists(index),
            Err(Fault::KindNotServed) if !self.proves_unserved(reference) => {
                // Files can hold the owner in another version, and lack its CRD.
                let owner = self.with_uid(&reference.uid).filter(|_| !self.is_live);
                owner.map_or(Standing::Unknown, Standing::Exists)
            }
            Err(Fault::KindNotServed | Fault::NamespacedOwner) => Standing::Unresolvable,
            Err(Fault::OwnerMissing) if !self.has_listed(reference, &object.namespace) => {
                Standing::Unknown
            }
            Err(_) => Standing::Gone,
        }
    }

    /// Whether the objects of the owner's kind were listed in `namespace`, or in all if it is empty.
    pub fn has_listed(&self, reference: &OwnerReference, namespace: &str) -> bool {
        self.coverage.has((group_of(&reference.api_version), &reference.kind), namespace)
    }

    /// Whether the cluster too lacks the kind of a reference, when the snapshot lacks that kind.
    pub fn proves_unserved(&self, reference: &OwnerReference) -> bool {
        match split_api_version(&reference.api_version) {
            None => true,
            Some(_) if self.is_live => !self.coverage.is_undiscovered(&reference.api_version),
            Some((group, version)) => {
                built_in::is_complete_for(group, version)
                    || self.kinds.has_crd((group, &reference.kind))
            }
        }
    }
}

/// The cause of a fault, to follow the owner's name in a message.
pub fn cause(fault: Fault) -> &'static str {
    match fault {
        Fault::KindNotServed => "is of a kind that is not served",
        Fault::NamespacedOwner => "is namespaced, and the object is cluster-scoped",
        Fault::SelfReference => "is the object itself",
        Fault::ListType => "is a list, which cannot be an owner",
        Fault::UidOfAnother => "is given the UID of the object itself",
        Fault::OwnerRecreated => "has another UID, as if recreated under the same name",
        Fault::OwnerMissing => "does not exist",
    }
}

/// The cause, if the owner is not in `namespace` and other namespaces were not searched.
pub fn missing_from(namespace: &str) -> String {
    let namespace = quoted(namespace, 63);
    format!(
        "does not exist in namespace {namespace} (an owner in another namespace does not count)"
    )
}

/// The cause, if the `holder` of the reference's UID is the owner that was meant, but not in `namespace`.
pub fn in_another_namespace(
    reference: &OwnerReference,
    namespace: &str,
    holder: &Object,
) -> Option<String> {
    let is_elsewhere =
        !namespace.is_empty() && !holder.namespace.is_empty() && *holder.namespace != *namespace;
    let (other, own) = (quoted(&holder.namespace, 63), quoted(namespace, 63));
    (is_elsewhere && holder.could_be(reference)).then(|| {
        format!(
            "is in another namespace, {other}, and an owner counts only in the object's own, {own}"
        )
    })
}
