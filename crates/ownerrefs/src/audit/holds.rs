//! Each terminating object, with what holds it as a tree.

use std::collections::{HashMap, HashSet};

use owner_references_policy::{request::pod::PVC_PROTECTION, words::quoted};

use super::inventory::{Inventory, Object};
use crate::report::{Entry, Holder, Level, Likelihood};

/// A longer chain goes on as a tree of its own.
const MAX_DEPTH: usize = 16;

/// Objects are named by their index in the inventory.
struct Forest<'a> {
    objects: &'a [Object],
    /// By the owner's UID.
    blockers: HashMap<&'a str, Vec<usize>>,
    /// By namespace and the claim's name.
    mounters: HashMap<(&'a str, String), Vec<usize>>,
    /// By namespace.
    contents: HashMap<&'a str, Vec<usize>>,
    /// Each object is unfolded once, which also ends a cycle.
    unfolded: HashSet<usize>,
    path: Vec<usize>,
}

/// One reason why an object is still there, and the objects behind it.
struct Hold<'a> {
    finalizer: Option<&'a str>,
    message: String,
    objects: Vec<usize>,
}

pub fn trees(inventory: &Inventory) -> Vec<Entry> {
    let objects = inventory.objects.as_slice();
    let mut roots: Vec<_> = (0..objects.len())
        .filter(|&index| objects[index].is_terminating() && inventory.is_reported(&objects[index]))
        .collect();
    if roots.is_empty() {
        return Vec::new();
    }
    let mut forest = Forest::new(objects);
    let holding: HashSet<_> =
        roots.iter().flat_map(|&index| forest.holds(index)).flat_map(|hold| hold.objects).collect();
    roots.sort_by_key(|index| holding.contains(index));

    let mut entries = Vec::new();
    for index in roots {
        if !forest.unfolded.contains(&index) {
            let object = &objects[index];
            let since = owner_references_policy::words::printable(
                object.metadata.deletion_timestamp.as_deref().unwrap_or_default(),
                40,
            );
            let entry = object.entry(
                "terminating",
                Likelihood::Certain,
                format!("{} is terminating (deletionTimestamp {since})", object.name()),
            );
            entries.push(Entry { level: Level::Warning, held_by: forest.unfold(index), ..entry });
        }
    }
    entries
}

impl<'a> Forest<'a> {
    fn new(objects: &'a [Object]) -> Self {
        let mut forest = Self {
            objects,
            blockers: HashMap::new(),
            mounters: HashMap::new(),
            contents: HashMap::new(),
            unfolded: HashSet::new(),
            path: Vec::new(),
        };
        let add = |list: &mut Vec<usize>, index| {
            list.extend((list.last() != Some(&index)).then_some(index))
        };
        for (index, object) in objects.iter().enumerate() {
            for reference in
                object.metadata.owner_references.iter().filter(|reference| reference.is_blocking())
            {
                add(forest.blockers.entry(&reference.uid).or_default(), index);
            }
            for claim in object.pod.iter().flat_map(|pod| pod.claim_names()) {
                add(forest.mounters.entry((&object.namespace, claim)).or_default(), index);
            }
            forest.contents.entry(&object.namespace).or_default().push(index);
        }
        forest
    }

    fn holds(&self, index: usize) -> Vec<Hold<'a>> {
        let object = &self.objects[index];
        let mut holds: Vec<_> = object
            .metadata
            .finalizers
            .iter()
            .map(|finalizer| self.finalizer(object, finalizer))
            .collect();
        if object.is("", "Namespace") {
            let contents = self.contents.get(&*object.metadata.name).map_or(&[][..], Vec::as_slice);
            let objects = contents
                .iter()
                .copied()
                .filter(|&index| self.objects[index].is_terminating())
                .collect();
            holds.push(Hold {
                finalizer: None,
                message: format!("its contents: {} left", contents.len()),
                objects,
            });
        }
        if holds.is_empty() {
            let message = if object.is("", "Pod") {
                "no finalizer: its node has yet to confirm that it stopped"
            } else {
                "no finalizer"
            };
            holds.push(Hold { finalizer: None, message: message.into(), objects: Vec::new() });
        }
        holds
    }

    fn finalizer(&self, object: &Object, finalizer: &'a str) -> Hold<'a> {
        let (objects, waits_for) = match finalizer {
            "foregroundDeletion" => (
                self.blockers.get(&*object.metadata.uid).cloned().unwrap_or_default(),
                "its blocking dependents",
            ),
            PVC_PROTECTION => {
                let mounters = self
                    .mounters
                    .get(&(&*object.namespace, object.metadata.name.clone()))
                    .into_iter()
                    .flatten();
                let holds = |&index: &usize| {
                    self.objects[index]
                        .pod
                        .as_ref()
                        .is_some_and(|pod| pod.holds(&object.metadata).is_some())
                };
                (mounters.copied().filter(holds).collect(), "the pods that use the claim")
            }
            _ => (Vec::new(), ""),
        };
        let waits_for = match finalizer {
            _ if !objects.is_empty() => waits_for,
            "foregroundDeletion" | "orphan" => "the garbage collector",
            _ => "its controller",
        };
        Hold {
            finalizer: Some(finalizer),
            message: format!("finalizer {} waits for {waits_for}", quoted(finalizer, 317)),
            objects,
        }
    }

    fn unfold(&mut self, index: usize) -> Vec<Holder> {
        self.unfolded.insert(index);
        self.path.push(index);
        let holders = self.holds(index).into_iter().map(|Hold { finalizer, message, objects }| {
            let held_by = objects.into_iter().map(|index| self.branch(index)).collect();
            Holder { message, finalizer: finalizer.map(Into::into), object: None, held_by }
        });
        let holders = holders.collect();
        self.path.pop();
        holders
    }

    fn branch(&mut self, index: usize) -> Holder {
        let object = &self.objects[index];
        let (state, held_by) = if !object.is_terminating() {
            let is_finished = object.pod.as_ref().is_some_and(|pod| pod.is_finished());
            (if is_finished { "finished, but not yet deleted" } else { "not deleted" }, Vec::new())
        } else if self.path.contains(&index) {
            ("terminating, in a cycle", Vec::new())
        } else if self.unfolded.contains(&index) || self.path.len() >= MAX_DEPTH {
            ("terminating, shown elsewhere", Vec::new())
        } else {
            ("terminating", self.unfold(index))
        };
        Holder {
            message: format!("{} ({state})", object.name()),
            finalizer: None,
            object: Some(object.name()),
            held_by,
        }
    }
}
