//! Plays one deletion through, object by object.

use std::collections::{HashMap, HashSet, VecDeque};

use ownerrefs_model::{
    kinds::names::{CRD, NAMESPACE, NODE, POD, SECRET, SERVICE_ACCOUNT},
    snapshot::{Graph, Object},
};

use super::{Cascade, Fate, Forecast, Forecaster, Keeper, Reason, Seed, storage::storage_of};
use crate::{
    finalizers::{FOREGROUND, ORPHAN},
    grace,
};

pub struct Run<'f, 'a> {
    shared: &'f Forecaster<'a>,
    graph: &'a Graph<'a>,
    pub forecast: Forecast<'a>,
    horizon: usize,
    is_guarded: bool,
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    /// How many terminating objects lie between a seed and each deleted object, where any do.
    distances: HashMap<usize, usize>,
    deleting: VecDeque<(usize, Cascade)>,
    /// Contents with an owner, and their container. Waiting lets each show under that owner.
    owned_contents: VecDeque<(usize, usize)>,
    gone: HashSet<usize>,
    /// How many of each object's keepers are known to be gone.
    lost_keepers: HashMap<usize, usize>,
    /// How many of the objects that each terminating one waits for have been deleted.
    let_go: HashMap<usize, usize>,
}

/// A finalizer that an object already has chooses the cascade, unless the request does.
fn own_cascade(object: &Object) -> Cascade {
    match (object.has_finalizer(ORPHAN), object.has_finalizer(FOREGROUND)) {
        (true, _) => Cascade::Orphan,
        (_, true) => Cascade::Foreground,
        _ => Cascade::Background,
    }
}

impl<'f, 'a> Run<'f, 'a> {
    pub fn new(
        shared: &'f Forecaster<'a>,
        seeds: impl IntoIterator<Item = Seed<'a>>,
        horizon: usize,
        is_guarded: bool,
    ) -> Self {
        let (forecast, progress) = Default::default();
        let mut run = Self { shared, graph: shared.graph, forecast, horizon, is_guarded, progress };
        for (index, fate) in seeds {
            match fate {
                Fate::Deleted(cascade, reason @ (Reason::Asked | Reason::Unless(_))) => {
                    run.delete(index, cascade, reason, None)
                }
                Fate::Deleted(_, reason) => run.delete_as_it_is(index, reason, None),
                _ => run.set(index, fate, None),
            }
        }
        run.finish();
        run
    }

    /// Adds an object that another deletion takes.
    pub fn doom(&mut self, index: usize, cause: Option<usize>) {
        self.delete_as_it_is(index, Reason::Doomed, cause);
        self.finish();
    }

    fn finish(&mut self) {
        loop {
            if let Some((index, cascade)) = self.progress.deleting.pop_front() {
                self.follow(index, cascade);
            } else if let Some((index, container)) = self.progress.owned_contents.pop_front() {
                self.delete_content(index, container);
            } else {
                return;
            }
        }
    }

    fn set(&mut self, index: usize, fate: Fate<'a>, cause: Option<usize>) {
        match (self.forecast.fate(index), fate) {
            (Some(Fate::Deleted(..)), _)
            | (Some(Fate::Orphaned), Fate::Kept(_))
            | (Some(Fate::Kept(Keeper::Guard)), Fate::Kept(Keeper::Owner(_) | Keeper::Mark(_))) => {
                return;
            }
            (None, _) => self.forecast.reached.push(index),
            _ => {}
        }
        self.forecast.outcomes.insert(index, (fate, cause));
        let Fate::Deleted(cascade, reason) = fate else { return };
        let condition = match reason {
            Reason::Unless(condition) => Some(condition),
            _ => cause.and_then(|cause| self.forecast.condition(cause)),
        };
        self.forecast.conditions.extend(condition.map(|it| (index, it)));
        let distance = cause.map_or(0, |cause| {
            self.progress.distances.get(&cause).unwrap_or(&0)
                + usize::from(self.graph[index].is_terminating())
        });
        self.progress.distances.extend((distance > 0).then_some((index, distance)));
        if distance <= self.horizon {
            self.progress.deleting.push_back((index, cascade));
        }
    }

    fn delete(&mut self, index: usize, cascade: Cascade, reason: Reason, cause: Option<usize>) {
        let object = &self.graph[index];
        if self.is_guarded && self.is_refused(object, reason, cause) {
            return self.set(index, Fate::Kept(Keeper::Guard), cause);
        }
        // The API server ignores the propagation policy for a CRD, and controllers delete nothing twice.
        let is_settled = match object.is_terminating() {
            true => reason != Reason::Asked || grace::ignores_second_delete(object),
            false => object.is(CRD),
        };
        let cascade = if is_settled { own_cascade(object) } else { cascade };
        self.set(index, Fate::Deleted(cascade, reason), cause);
    }

    fn is_refused(&self, object: &Object, reason: Reason, cause: Option<usize>) -> bool {
        let guard = self.shared.guard;
        match reason {
            // The API server deletes a CRD's instances without admission.
            Reason::Contained if cause.is_some_and(|it| self.graph[it].is(CRD)) => false,
            Reason::Contained | Reason::Collected => guard.surely_keeps(object),
            _ => guard.refuses(object),
        }
    }

    fn delete_as_it_is(&mut self, index: usize, reason: Reason, cause: Option<usize>) {
        self.delete(index, own_cascade(&self.graph[index]), reason, cause);
    }

    fn delete_content(&mut self, index: usize, container: usize) {
        match self.graph[container].is(NAMESPACE) {
            true => self.delete(index, Cascade::Background, Reason::Contained, Some(container)),
            false => self.delete_as_it_is(index, Reason::Contained, Some(container)),
        }
    }

    fn follow(&mut self, index: usize, cascade: Cascade) {
        let (graph, object, cause) = (self.graph, &self.graph[index], Some(index));
        self.progress.gone.insert(index);
        for &(dependent, _) in graph.dependents(index) {
            if cascade == Cascade::Orphan {
                self.set(dependent, Fate::Orphaned, cause);
            } else if let Some(keeper) = self.keeper(dependent) {
                self.set(dependent, Fate::Kept(keeper), cause);
            } else if cascade == Cascade::Foreground {
                self.delete(dependent, cascade, Reason::Collected, cause);
            } else {
                self.delete_as_it_is(dependent, Reason::Collected, cause);
            }
        }
        for &content in graph.contents(index) {
            match graph[content].references().is_empty() {
                true => self.delete_content(content, index),
                false => self.progress.owned_contents.push_back((content, index)),
            }
        }
        match storage_of(graph, index) {
            Some((storage, "Delete")) => {
                self.delete(storage, Cascade::Background, Reason::Reclaimed, cause)
            }
            Some((storage, _)) => self.set(storage, Fate::Kept(Keeper::Policy), cause),
            None => {}
        }
        for pod in graph.users(index, POD).filter(|_| object.is(NODE)) {
            self.delete_as_it_is(pod, Reason::OnDeletedNode, cause);
        }
        for token in graph.users(index, SECRET).filter(|_| object.is(SERVICE_ACCOUNT)) {
            self.delete_as_it_is(token, Reason::Token, cause);
        }
        for (listed, fate) in self.shared.pruned_with(index) {
            match fate {
                Fate::Deleted(cascade, reason) => self.delete(listed, cascade, reason, cause),
                kept => self.set(listed, kept, cause),
            }
        }
        for &waiting in self.shared.waiting.get(&index).into_iter().flatten() {
            let let_go = self.progress.let_go.entry(waiting).or_default();
            *let_go += usize::from(self.shared.stays(index));
            if *let_go == self.shared.awaited[&waiting] {
                self.delete_as_it_is(waiting, Reason::Released, cause);
            }
        }
    }

    /// What keeps the garbage collector from deleting an object, now that one of its owners is gone.
    fn keeper(&mut self, index: usize) -> Option<Keeper<'a>> {
        let (keepers, Progress { lost_keepers, gone, .. }) =
            (self.shared.keepers(index), &mut self.progress);
        let lost = lost_keepers.entry(index).or_default();
        while matches!(keepers.get(*lost), Some(Keeper::Owner(owner)) if gone.contains(owner)) {
            *lost += 1;
        }
        keepers.get(*lost).copied()
    }
}
