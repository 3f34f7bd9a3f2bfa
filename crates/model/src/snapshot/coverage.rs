//! What was listed, and what could not be. An object's absence proves something only where its kind was listed.

use std::collections::{BTreeSet, HashMap, HashSet};

use owner_references_policy::{kinds::group_of, object::OwnerReference, text::quoted};

use super::Object;
use crate::{
    kinds::Served,
    words::{counted, some_of},
};

#[derive(Default)]
pub struct Coverage {
    /// The namespaces by group and lower-case kind. `None` stands for all.
    listed: HashMap<(String, String), HashSet<Option<String>>>,
    pub gaps: Vec<Gap>,
    /// Each `apiVersion` whose kinds could not be discovered, with the cause.
    pub undiscovered: Vec<(String, String)>,
    /// Each file of an archive or a bundle that could not be read in full, with the cause.
    pub skipped: Vec<(String, String)>,
    /// Where owners were got one by one: each that could not be, with the cause.
    failed_gets: HashMap<[String; 3], String>,
    /// Lists are made one after another, so an owner can seem to be missing. These are the
    /// references that a second look has cleared, each with the index of its object.
    pub cleared: BTreeSet<(usize, OwnerReference)>,
}

pub struct Gap {
    pub kind: Served,
    pub cause: Unread,
}

#[derive(PartialEq)]
pub enum Unread {
    Forbidden,
    /// The kind could be listed in this namespace, but not across all namespaces.
    OnlyIn(String),
    Failed(String),
}

fn key((group, kind): (&str, &str)) -> (String, String) {
    (group.into(), kind.to_ascii_lowercase())
}

fn owner_key(OwnerReference { api_version, kind, name, .. }: &OwnerReference) -> [String; 3] {
    [api_version, kind, name].map(String::clone)
}

impl Coverage {
    pub fn add_failed_get(&mut self, owner: &OwnerReference, cause: String) {
        self.failed_gets.insert(owner_key(owner), cause);
    }

    pub fn failed_get(&self, owner: &OwnerReference) -> Option<&String> {
        self.failed_gets.get(&owner_key(owner))
    }

    pub fn add(&mut self, kind: (&str, &str), namespace: Option<&str>) {
        self.listed.entry(key(kind)).or_default().insert(namespace.map(Into::into));
    }

    /// Records that a kind could not be read whole, so that its metadata alone proves nothing.
    pub fn withdraw(&mut self, kind: &Served, cause: Unread) {
        self.listed.remove(&key(kind.group_and_kind()));
        if !self.gaps.iter().any(|gap| gap.kind.full_name() == kind.full_name()) {
            self.gaps.push(Gap { kind: kind.clone(), cause });
        }
    }

    /// The API group of each kind that was listed.
    pub fn listed(&self) -> impl Iterator<Item = &str> {
        self.listed.keys().map(|(group, _)| group.as_str())
    }

    pub fn has(&self, kind: (&str, &str), namespace: &str) -> bool {
        let namespaces = self.listed.get(&key(kind));
        namespaces.is_some_and(|it| it.contains(&None) || it.contains(&Some(namespace.into())))
    }

    pub fn is_undiscovered(&self, api_version: &str) -> bool {
        self.undiscovered.iter().any(|(failed, _)| failed == api_version)
    }

    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty() && self.undiscovered.is_empty() && self.skipped.is_empty()
    }

    /// Every resource that could not be listed in full, every `apiVersion` that did not answer, and every file that was skipped.
    pub fn unlisted(&self) -> Vec<String> {
        let others = self.undiscovered.iter().chain(&self.skipped).map(|(name, _)| name.clone());
        self.gaps.iter().map(|gap| gap.kind.full_name()).chain(others).collect()
    }

    pub fn skipped_in_words(&self) -> impl Iterator<Item = String> {
        self.skipped.iter().map(|(file, cause)| format!("could not read all of {file}: {cause}"))
    }

    pub fn discovery_in_words(&self) -> impl Iterator<Item = String> {
        let failed = self.undiscovered.iter();
        failed.map(|(api_version, cause)| format!("could not discover {api_version}: {cause}"))
    }

    /// All that could not be read. Of the kinds, only the `wanted` ones count.
    pub fn in_words(&self, objects: &[Object], wanted: impl Fn(&Served) -> bool) -> Vec<String> {
        let gaps = self.gaps_in_words(objects, wanted);
        self.discovery_in_words().chain(self.skipped_in_words()).chain(gaps).collect()
    }

    /// A few sentences on the gaps in the kinds that are `wanted`. Kinds that own an object that was `read` come first.
    pub fn gaps_in_words(&self, read: &[Object], wanted: impl Fn(&Served) -> bool) -> Vec<String> {
        let references = read.iter().flat_map(Object::references);
        let owners: HashSet<_> =
            references.map(|it| (group_of(&it.api_version), &*it.kind)).collect();
        let mut gaps: Vec<_> = self.gaps.iter().filter(|gap| wanted(&gap.kind)).collect();
        gaps.sort_by_key(|gap| !owners.contains(&gap.kind.group_and_kind()));

        let mut causes: Vec<(&Unread, Vec<String>)> = Vec::new();
        for gap in gaps {
            match causes.iter_mut().find(|(cause, _)| **cause == gap.cause) {
                Some((_, names)) => names.push(gap.kind.full_name()),
                None => causes.push((&gap.cause, vec![gap.kind.full_name()])),
            }
        }
        let sentences = causes.into_iter().map(|(cause, names)| {
            let count = counted(names.len(), "kind");
            match cause {
                Unread::Forbidden => format!("not allowed to list {count}: {}", some_of(names)),
                Unread::OnlyIn(namespace) => format!(
                    "not allowed to list across namespaces, so {count} came from namespace {} alone",
                    quoted(namespace, 63)
                ),
                Unread::Failed(cause) => format!("could not list {}: {cause}", some_of(names)),
            }
        });
        sentences.collect()
    }
}
