//! What the garbage collector makes of one reference. `invalidOwners` and `ownerrefs audit` both
//! judge with this, and differ only in what they know of other objects.
//!
//! The garbage collector maps the owner's kind, gets the object with the owner's name, and compares UIDs.

use crate::{
    kinds::{Mapping, group_of},
    object::OwnerReference,
    policy::request::Request,
};

/// The object that holds the reference.
#[derive(Debug, Clone, Copy)]
pub struct Dependent<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    /// Empty if the object is cluster-scoped.
    pub namespace: &'a str,
    pub name: &'a str,
    /// Empty if it has none yet.
    pub uid: &'a str,
}

impl<'a> Dependent<'a> {
    /// The object that a request writes.
    pub fn of(request: &'a Request) -> Self {
        let Request { resource, kind, name, new, .. } = request;
        let namespace = if request.is_cluster_scoped() { "" } else { &request.namespace };
        Self { group: &resource.group, kind, namespace, name, uid: &new.metadata.uid }
    }
}

/// Why the garbage collector cannot honour a reference.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Not in the version that the reference names.
    KindNotServed,
    /// The dependent is cluster-scoped.
    NamespacedOwner,
    SelfReference,
    /// The kind is a list type, of which no object exists.
    ListType,
    /// The UID belongs to an object of another kind, name or namespace.
    UidOfAnother,
    /// The object with the owner's name has another UID.
    OwnerRecreated,
    /// No object has the owner's name.
    OwnerMissing,
}

impl Fault {
    /// What becomes of a dependent that has `owners` references in all.
    pub fn outcome(self, owners: usize) -> &'static str {
        match self {
            Self::KindNotServed | Self::NamespacedOwner | Self::SelfReference => {
                "will never be collected"
            }
            _ if owners <= 1 => "will be deleted",
            _ => "will be deleted unless another of its owners exists",
        }
    }
}

/// The namespace in which the garbage collector looks for the owner, which is empty for a
/// cluster-scoped one, or the fault that shows without looking. `mapping` is that of the owner's kind.
pub fn locate_owner<'a>(
    dependent: Dependent<'a>,
    reference: &OwnerReference,
    mapping: Option<&Mapping>,
) -> Result<&'a str, Fault> {
    let mapping = mapping.ok_or(Fault::KindNotServed)?;
    if mapping.namespaced && dependent.namespace.is_empty() {
        return Err(Fault::NamespacedOwner);
    }
    if mapping.list_of.is_some() {
        return Err(Fault::ListType);
    }
    let names_itself = reference.name == dependent.name
        && reference.kind.eq_ignore_ascii_case(dependent.kind)
        && group_of(&reference.api_version) == dependent.group;
    let has_own_uid = (!dependent.uid.is_empty()).then(|| reference.uid == dependent.uid);
    match (names_itself, has_own_uid) {
        (true, Some(true)) => Err(Fault::SelfReference),
        (true, Some(false)) => Err(Fault::OwnerRecreated),
        (false, Some(true)) => Err(Fault::UidOfAnother),
        _ => Ok(if mapping.namespaced { dependent.namespace } else { "" }),
    }
}

/// The fault, given the UID of the object that has the owner's name, if there is one.
pub fn compare_owner(reference: &OwnerReference, found_uid: Option<&str>) -> Option<Fault> {
    match found_uid {
        Some(uid) => (uid != reference.uid).then_some(Fault::OwnerRecreated),
        None => Some(Fault::OwnerMissing),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::built_in;

    #[test]
    fn an_objects_own_uid_is_a_self_reference_only_under_its_own_kind_and_name() {
        let dependent =
            Dependent { group: "", kind: "ConfigMap", namespace: "db", name: "c", uid: "U" };
        for (kind, name, uid, expected) in [
            ("ConfigMap", "c", "U", Err(Fault::SelfReference)),
            ("configmap", "c", "U", Err(Fault::SelfReference)),
            ("Secret", "c", "U", Err(Fault::UidOfAnother)),
            ("ConfigMap", "d", "U", Err(Fault::UidOfAnother)),
            ("ConfigMap", "c", "V", Err(Fault::OwnerRecreated)),
            ("Nope", "c", "U", Err(Fault::KindNotServed)),
            ("ConfigMapList", "c", "U", Err(Fault::ListType)),
            ("Secret", "c", "V", Ok("db")),
            ("Node", "c", "V", Ok("")),
        ] {
            let [api_version, kind, name, uid] = ["v1", kind, name, uid].map(String::from);
            let reference = OwnerReference { api_version, kind, name, uid, ..Default::default() };
            let mapping = built_in::mapping("", Some("v1"), &reference.kind);
            let located = locate_owner(dependent, &reference, mapping.as_ref());
            assert_eq!(located, expected, "{reference:?}");
        }
    }
}
