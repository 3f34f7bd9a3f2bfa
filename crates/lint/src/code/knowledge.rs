//! What the source says about a kind when it makes no blocking reference to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use owner_references_policy::kinds::conventional_plural;
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    operator_source::{Controller, OperatorSource},
};

pub struct Knowledge<'a> {
    kinds: &'a Kinds,
    /// The source's names in lower case, and their plurals. Empty unless [`Self::is_conclusive`].
    mentions: HashSet<String>,
    /// By the same spellings, the controllers that were followed and use each name.
    followed: HashMap<String, Vec<&'a Controller>>,
}

impl<'a> Knowledge<'a> {
    pub fn new(source: &'a OperatorSource, kinds: &'a Kinds) -> Self {
        let mut known = Self { kinds, mentions: HashSet::new(), followed: HashMap::new() };
        if source.has_controller && source.unreadable.is_empty() {
            known.mentions.extend(spellings(&source.names));
            for controller in &source.followed {
                for name in spellings(&controller.names) {
                    known.followed.entry(name).or_default().push(controller);
                }
            }
        }
        known
    }

    /// Whether the source holds a controller and was read in full, so that what it lacks is evidence.
    pub fn is_conclusive(&self) -> bool {
        !self.mentions.is_empty()
    }

    /// Whether the source is conclusive and mentions `resource`.
    pub fn deals_with(&self, resource: &GroupResource) -> bool {
        self.names_of(resource).any(|name| self.mentions.contains(&name))
    }

    /// The controllers that use `resource`, and whose references to it would have been found.
    pub fn followed(&self, resource: &GroupResource) -> impl Iterator<Item = &Controller> {
        self.names_of(resource).filter_map(|name| self.followed.get(&name)).flatten().copied()
    }

    fn names_of(&self, resource: &GroupResource) -> impl Iterator<Item = String> {
        let kind = self.kinds.get(resource).map(|known| known.kind.to_ascii_lowercase());
        kind.into_iter().chain([resource.resource.clone()])
    }
}

fn spellings(names: &BTreeSet<String>) -> impl Iterator<Item = String> {
    names.iter().flat_map(|name| [name.to_ascii_lowercase(), conventional_plural(name)])
}
