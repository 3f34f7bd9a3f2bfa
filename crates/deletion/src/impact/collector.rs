//! Plays a deletion through as the garbage collector and the controllers would, given that every
//! finalizer is removed in the end.

use std::collections::{HashMap, HashSet, VecDeque};

use owner_references_policy::object::OwnerReference;
use ownerrefs_model::{
    kinds::names::{CRD, NAMESPACE, NODE, POD},
    snapshot::{Graph, Object, Standing},
};

use super::storage::storage_of;
use crate::finalizers::{FOREGROUND, ORPHAN};

/// As for `kubectl delete --cascade`.
#[derive(Clone, Copy, PartialEq)]
pub enum Cascade {
    Background,
    Foreground,
    Orphan,
}

#[derive(Clone, Copy)]
pub enum Fate<'a> {
    Deleted(Cascade, Reason),
    /// It loses its reference, and stays.
    Orphaned,
    Kept(Keeper<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    Asked,
    Collected,
    Contained,
    /// By its reclaim or deletion policy.
    Reclaimed,
    OnDeletedNode,
}

#[derive(Clone, Copy)]
pub enum Keeper<'a> {
    Owner(usize),
    /// An owner that may exist.
    Unknown(&'a OwnerReference),
    /// An owner that the garbage collector cannot look up.
    Unresolvable(&'a OwnerReference),
    /// Its reclaim or deletion policy.
    Policy,
}

#[derive(Default)]
pub struct Forecast<'a> {
    /// Each object's fate, and the object whose deletion brings it about.
    outcomes: HashMap<usize, (Fate<'a>, Option<usize>)>,
    /// In the order in which the deletion reaches them.
    reached: Vec<usize>,
}

impl<'a> Forecast<'a> {
    pub fn fates(&self) -> impl Iterator<Item = (usize, Fate<'a>)> {
        self.reached.iter().map(|index| (*index, self.outcomes[index].0))
    }

    pub fn fate(&self, index: usize) -> Option<Fate<'a>> {
        self.outcomes.get(&index).map(|outcome| outcome.0)
    }

    pub fn cause(&self, index: usize) -> Option<usize> {
        self.outcomes.get(&index)?.1
    }

    pub fn is_deleted(&self, index: usize) -> bool {
        matches!(self.fate(index), Some(Fate::Deleted(..)))
    }

    pub fn deleted(&self) -> impl Iterator<Item = usize> {
        self.reached.iter().copied().filter(|&index| self.is_deleted(index))
    }
}

struct Run<'a> {
    graph: &'a Graph<'a>,
    forecast: Forecast<'a>,
    deleting: VecDeque<(usize, Cascade)>,
    /// Contents with an owner, and their container. Waiting lets each show under that owner.
    owned_contents: VecDeque<(usize, usize)>,
    gone: HashSet<usize>,
}

pub fn forecast<'a>(graph: &'a Graph, target: usize, cascade: Cascade) -> Forecast<'a> {
    let (forecast, deleting, owned_contents, gone) = Default::default();
    let mut run = Run { graph, forecast, deleting, owned_contents, gone };
    run.delete(target, cascade, Reason::Asked, None);
    loop {
        if let Some((index, cascade)) = run.deleting.pop_front() {
            run.follow(index, cascade);
        } else if let Some((index, container)) = run.owned_contents.pop_front() {
            run.delete_content(index, container);
        } else {
            return run.forecast;
        }
    }
}

/// A finalizer that an object already has chooses the cascade, unless the request does.
fn own_cascade(object: &Object) -> Cascade {
    match (object.has_finalizer(ORPHAN), object.has_finalizer(FOREGROUND)) {
        (true, _) => Cascade::Orphan,
        (_, true) => Cascade::Foreground,
        _ => Cascade::Background,
    }
}

impl<'a> Run<'a> {
    fn set(&mut self, index: usize, fate: Fate<'a>, cause: Option<usize>) {
        match (self.forecast.fate(index), fate) {
            (Some(Fate::Deleted(..)), _) | (Some(Fate::Orphaned), Fate::Kept(_)) => return,
            (None, _) => self.forecast.reached.push(index),
            _ => {}
        }
        self.forecast.outcomes.insert(index, (fate, cause));
        if let Fate::Deleted(cascade, _) = fate {
            self.deleting.push_back((index, cascade));
        }
    }

    fn delete(&mut self, index: usize, cascade: Cascade, reason: Reason, cause: Option<usize>) {
        let object = &self.graph.objects[index];
        // The API server ignores the propagation policy for a CRD, and controllers delete nothing twice.
        let is_settled =
            if object.is_terminating() { reason != Reason::Asked } else { object.is(CRD) };
        let cascade = if is_settled { own_cascade(object) } else { cascade };
        self.set(index, Fate::Deleted(cascade, reason), cause);
    }

    fn delete_content(&mut self, index: usize, container: usize) {
        let objects = self.graph.objects;
        let cascade = if objects[container].is(NAMESPACE) {
            Cascade::Background
        } else {
            own_cascade(&objects[index])
        };
        self.delete(index, cascade, Reason::Contained, Some(container));
    }

    fn follow(&mut self, index: usize, cascade: Cascade) {
        let graph = self.graph;
        self.gone.insert(index);
        for &(dependent, _) in graph.dependents(index) {
            if cascade == Cascade::Orphan {
                self.set(dependent, Fate::Orphaned, Some(index));
            } else if let Some(keeper) = self.keeper(dependent) {
                self.set(dependent, Fate::Kept(keeper), Some(index));
            } else {
                let inherited = if cascade == Cascade::Foreground {
                    cascade
                } else {
                    own_cascade(&graph.objects[dependent])
                };
                self.delete(dependent, inherited, Reason::Collected, Some(index));
            }
        }
        for &content in graph.contents(index) {
            match graph.objects[content].metadata.owner_references.is_empty() {
                true => self.delete_content(content, index),
                false => self.owned_contents.push_back((content, index)),
            }
        }
        match storage_of(graph, index) {
            Some((storage, "Delete")) => {
                self.delete(storage, Cascade::Background, Reason::Reclaimed, Some(index))
            }
            Some((storage, _)) => self.set(storage, Fate::Kept(Keeper::Policy), Some(index)),
            None => {}
        }
        for pod in graph.users(index, POD).filter(|_| graph.objects[index].is(NODE)) {
            self.delete(pod, own_cascade(&graph.objects[pod]), Reason::OnDeletedNode, Some(index));
        }
    }

    /// What keeps the garbage collector from deleting an object, now that one of its owners is gone.
    fn keeper(&self, index: usize) -> Option<Keeper<'a>> {
        let objects = self.graph.objects;
        let lasts = |owner: usize| !self.gone.contains(&owner) && !objects[owner].is_leaving();
        let keepers = objects[index].metadata.owner_references.iter().filter_map(|reference| {
            match self.graph.standing(index, reference) {
                Standing::Unresolvable => Some((0, Keeper::Unresolvable(reference))),
                Standing::Exists(owner) => lasts(owner).then_some((1, Keeper::Owner(owner))),
                Standing::Unknown => Some((2, Keeper::Unknown(reference))),
                Standing::Gone => None,
            }
        });
        keepers.min_by_key(|(rank, _)| *rank).map(|(_, keeper)| keeper)
    }
}
