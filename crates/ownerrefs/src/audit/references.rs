//! References that the garbage collector cannot honour. The judgement is that of `invalidOwners`;
//! this adds what the other objects show, and how sure that is.

use std::collections::HashMap;

use owner_references_policy::{
    garbage_collector::{Dependent, Fault, compare_owner, locate_owner},
    kinds::{built_in, group_of, split_api_version},
    object::OwnerReference,
    words::{printable, quoted},
};

use super::inventory::{Inventory, Object, group_kind};
use crate::report::{Entry, Likelihood};

pub struct BadReference<'a> {
    pub object: &'a Object,
    pub reference: &'a OwnerReference,
    fault: Fault,
    problem: Problem,
}

/// How a fault is reported.
struct Problem {
    id: &'static str,
    likelihood: Likelihood,
    /// Follows the owner's name.
    why: String,
}

impl BadReference<'_> {
    pub fn is_about_absence(&self) -> bool {
        matches!(self.fault, Fault::OwnerMissing | Fault::OwnerRecreated)
    }

    pub fn into_entry(self) -> Entry {
        let Self { object, reference, fault, problem: Problem { id, likelihood, why } } = self;
        let outcome = fault.outcome(object.metadata.owner_references.len());
        let owner = format!("{} {}", printable(&reference.kind, 63), quoted(&reference.name, 253));
        object.entry(
            id,
            likelihood,
            format!("{} {outcome}: its owner {owner} {why}", object.name()),
        )
    }
}

struct Index<'a> {
    inventory: &'a Inventory,
    by_uid: HashMap<&'a str, &'a Object>,
    /// By namespace and name.
    by_name: HashMap<(&'a str, &'a str), Vec<&'a Object>>,
}

pub fn faults(inventory: &Inventory) -> impl Iterator<Item = BadReference<'_>> {
    let mut index = Index { inventory, by_uid: HashMap::new(), by_name: HashMap::new() };
    for object in &inventory.objects {
        if !object.metadata.uid.is_empty() {
            index.by_uid.entry(&object.metadata.uid).or_insert(object);
        }
        index.by_name.entry((&object.namespace, &object.metadata.name)).or_default().push(object);
    }
    let references = inventory.reported().flat_map(|object| {
        object.metadata.owner_references.iter().map(move |reference| (object, reference))
    });
    references.filter_map(move |(object, reference)| {
        let fault = index.fault(object, reference)?;
        Some(BadReference { object, reference, fault, problem: index.problem(reference, fault)? })
    })
}

fn certain(id: &'static str, why: impl Into<String>) -> Option<Problem> {
    Some(Problem { id, likelihood: Likelihood::Certain, why: why.into() })
}

impl Index<'_> {
    fn fault(&self, object: &Object, reference: &OwnerReference) -> Option<Fault> {
        let dependent = Dependent {
            group: object.group(),
            kind: &object.kind,
            namespace: &object.namespace,
            name: &object.metadata.name,
            uid: &object.metadata.uid,
        };
        let mapping = self.inventory.mapping(&reference.api_version, &reference.kind);
        let namespace = match locate_owner(dependent, reference, mapping.as_ref()) {
            Ok(namespace) => namespace,
            Err(fault) => return Some(fault),
        };
        let namesakes = self.by_name.get(&(namespace, &*reference.name)).into_iter().flatten();
        let owners = namesakes.filter(|owner| {
            owner.kind.eq_ignore_ascii_case(&reference.kind)
                && owner.group() == group_of(&reference.api_version)
        });
        // Dumps of different times can hold several.
        let uid = owners.map(|owner| &*owner.metadata.uid).max_by_key(|uid| *uid == reference.uid);
        match compare_owner(reference, uid)? {
            _ if self.by_uid.contains_key(&*reference.uid) => Some(Fault::UidOfAnother),
            // A manifest that was never stored has no UID to compare.
            _ if uid == Some("") => None,
            fault => Some(fault),
        }
    }

    /// `None` if what could not be read leaves the fault unproven.
    fn problem(&self, reference: &OwnerReference, fault: Fault) -> Option<Problem> {
        match fault {
            Fault::KindNotServed => self.unknown_kind(reference),
            Fault::NamespacedOwner => {
                certain("namespacedOwner", "is namespaced, and the object is cluster-scoped")
            }
            Fault::SelfReference => certain("selfReference", "is the object itself"),
            Fault::ListType => certain("ownerMissing", "is a list, which cannot be an owner"),
            Fault::UidOfAnother => {
                let holder = self.by_uid.get(&*reference.uid)?;
                certain("ownerMismatch", format!("has the UID of {}", holder.name()))
            }
            Fault::OwnerRecreated => {
                certain("ownerRecreated", "has another UID, as if recreated under the same name")
            }
            Fault::OwnerMissing => self.missing(reference),
        }
    }

    fn missing(&self, reference: &OwnerReference) -> Option<Problem> {
        let is_listed =
            self.inventory.listed.contains(&group_kind(&reference.api_version, &reference.kind));
        let (likelihood, why) = match (self.inventory.is_live, is_listed) {
            (true, true) => (Likelihood::Certain, "does not exist"),
            (true, false) => return None,
            (false, true) => (Likelihood::Likely, "is not in the files"),
            (false, false) => {
                (Likelihood::Possible, "is not in the files, nor is any other of its kind")
            }
        };
        Some(Problem { id: "ownerMissing", likelihood, why: why.into() })
    }

    fn unknown_kind(&self, reference: &OwnerReference) -> Option<Problem> {
        let api_version = printable(&reference.api_version, 253);
        let Some((group, version)) = split_api_version(&reference.api_version) else {
            return certain(
                "invalidApiVersion",
                format!("has the invalid apiVersion \"{api_version}\""),
            );
        };
        if self.inventory.undiscovered.contains(&reference.api_version) {
            return None;
        }
        let meant = self
            .by_uid
            .get(&*reference.uid)
            .map(|owner| (owner.api_version.to_string(), owner.kind.to_string()));
        let meant = meant.or_else(|| {
            built_in::misspelling(&reference.kind, Some(group))
                .map(|meant| (meant.api_version, meant.kind))
        });
        let hint = meant.map(|(api_version, kind)| {
            format!(" (did you mean {} {}?)", printable(&api_version, 253), printable(&kind, 63))
        });
        let (likelihood, why) =
            match self.inventory.is_live || built_in::is_complete_for(group, version) {
                true => (Likelihood::Certain, "is not served"),
                false => (Likelihood::Possible, "the files do not define"),
            };
        let why = format!("is of a kind that {why} in {api_version}{}", hint.unwrap_or_default());
        Some(Problem { id: "ownerKindNotServed", likelihood, why })
    }
}
