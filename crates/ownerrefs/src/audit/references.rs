//! References that the garbage collector cannot honour.

use std::collections::HashMap;

use owner_references_policy::{
    kinds::{built_in, split_api_version},
    object::OwnerReference,
    words::{printable, quoted},
};

use super::inventory::{Inventory, Object, group_kind, group_of};
use crate::report::{Entry, Likelihood};

const OWNER_MISSING: &str = "ownerMissing";
const OWNER_RECREATED: &str = "ownerRecreated";

pub struct Fault<'a> {
    pub object: &'a Object,
    pub reference: &'a OwnerReference,
    problem: Problem,
}

struct Problem {
    rule: &'static str,
    likelihood: Likelihood,
    outcome: Outcome,
    /// Follows the owner's name.
    why: String,
}

enum Outcome {
    NeverCollected,
    Deleted,
}

impl Fault<'_> {
    pub fn is_about_absence(&self) -> bool {
        [OWNER_MISSING, OWNER_RECREATED].contains(&self.problem.rule)
    }

    pub fn into_entry(self) -> Entry {
        let Self { object, reference, problem } = self;
        let outcome = match problem.outcome {
            Outcome::NeverCollected => "will never be collected",
            Outcome::Deleted if object.metadata.owner_references.len() > 1 => {
                "will be deleted unless another of its owners exists"
            }
            Outcome::Deleted => "will be deleted",
        };
        let owner = format!("{} {}", printable(&reference.kind, 63), quoted(&reference.name, 253));
        object.entry(
            problem.rule,
            problem.likelihood,
            format!("{} {outcome}: its owner {owner} {}", object.name(), problem.why),
        )
    }
}

struct Index<'a> {
    inventory: &'a Inventory,
    /// A few kinds are served in two groups, with the same UIDs.
    by_uid: HashMap<&'a str, Vec<&'a Object>>,
    /// By namespace and name.
    by_name: HashMap<(&'a str, &'a str), Vec<&'a Object>>,
}

pub fn faults(inventory: &Inventory) -> impl Iterator<Item = Fault<'_>> {
    let mut index = Index { inventory, by_uid: HashMap::new(), by_name: HashMap::new() };
    for object in &inventory.objects {
        if !object.metadata.uid.is_empty() {
            index.by_uid.entry(&object.metadata.uid).or_default().push(object);
        }
        index.by_name.entry((&object.namespace, &object.metadata.name)).or_default().push(object);
    }
    let references = inventory.reported().flat_map(|object| {
        object.metadata.owner_references.iter().map(move |reference| (object, reference))
    });
    references.filter_map(move |(object, reference)| {
        Some(Fault { object, reference, problem: index.problem(object, reference)? })
    })
}

fn certain(rule: &'static str, outcome: Outcome, why: impl Into<String>) -> Option<Problem> {
    Some(Problem { rule, likelihood: Likelihood::Certain, outcome, why: why.into() })
}

impl Index<'_> {
    fn problem(&self, object: &Object, reference: &OwnerReference) -> Option<Problem> {
        let Some(mapping) = self.inventory.mapping(&reference.api_version, &reference.kind) else {
            return self.unknown_kind(reference);
        };
        if mapping.namespaced && object.namespace.is_empty() {
            return certain(
                "namespacedOwner",
                Outcome::NeverCollected,
                "is namespaced, and the object is cluster-scoped",
            );
        }
        let namespace = if mapping.namespaced { &*object.namespace } else { "" };
        let is_named = |owner: &&&Object| {
            owner.kind.eq_ignore_ascii_case(&reference.kind)
                && owner.group() == group_of(&reference.api_version)
                && owner.metadata.name == reference.name
                && *owner.namespace == *namespace
        };
        if let Some(with_uid) = self.by_uid.get(&*reference.uid) {
            return match with_uid.iter().find(is_named) {
                Some(owner) if std::ptr::eq(*owner, object) => {
                    certain("selfReference", Outcome::NeverCollected, "is the object itself")
                }
                Some(_) => None,
                None => certain(
                    "ownerMismatch",
                    Outcome::Deleted,
                    format!("has the UID of {}", with_uid.first()?.name()),
                ),
            };
        }
        match self
            .by_name
            .get(&(namespace, &*reference.name))
            .and_then(|namesakes| namesakes.iter().find(is_named))
        {
            // A manifest that was never stored has no UID to compare.
            Some(owner) if owner.metadata.uid.is_empty() => None,
            Some(_) => certain(
                OWNER_RECREATED,
                Outcome::Deleted,
                "has another UID, as if recreated under the same name",
            ),
            None => self.missing(reference, mapping.list_of.is_some()),
        }
    }

    fn missing(&self, reference: &OwnerReference, is_list: bool) -> Option<Problem> {
        let is_listed =
            self.inventory.listed.contains(&group_kind(&reference.api_version, &reference.kind));
        let (likelihood, why) = match (self.inventory.is_live, is_listed) {
            _ if is_list => (Likelihood::Certain, "is a list, which cannot be an owner"),
            (true, true) => (Likelihood::Certain, "does not exist"),
            (true, false) => return None,
            (false, true) => (Likelihood::Likely, "is not in the files"),
            (false, false) => {
                (Likelihood::Possible, "is not in the files, nor is any other of its kind")
            }
        };
        Some(Problem {
            rule: OWNER_MISSING,
            likelihood,
            outcome: Outcome::Deleted,
            why: why.into(),
        })
    }

    fn unknown_kind(&self, reference: &OwnerReference) -> Option<Problem> {
        let api_version = printable(&reference.api_version, 253);
        let Some((group, version)) = split_api_version(&reference.api_version) else {
            return certain(
                "invalidApiVersion",
                Outcome::NeverCollected,
                format!("has the invalid apiVersion \"{api_version}\""),
            );
        };
        if self.inventory.undiscovered.contains(&reference.api_version) {
            return None;
        }
        let meant = self
            .by_uid
            .get(&*reference.uid)
            .and_then(|found| found.first())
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
        Some(Problem {
            rule: "ownerKindNotServed",
            likelihood,
            outcome: Outcome::NeverCollected,
            why,
        })
    }
}
