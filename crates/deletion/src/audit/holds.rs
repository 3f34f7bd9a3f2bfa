//! Each deletion that is overdue, as a tree of what holds it, down to the root causes.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use ownerrefs_model::{
    kinds::names::{NAMESPACE, POD},
    report::Holder,
    snapshot::{Graph, Scope, inventory::waits_for_its_list},
};

use super::{
    cause::{Awaits, Cause, Effect, Node, State},
    diagnosis::Diagnosis,
    evidence,
};
use crate::{
    finalizers::{self, Finalizer, Waits},
    forecast::pruning,
    grace,
};

struct Forest<'d, 'a> {
    graph: &'a Graph<'a>,
    diagnosis: &'d Diagnosis<'a>,
    now: Timestamp,
    /// Each object is unfolded once, which also ends a cycle. The value says whether the object is overdue.
    unfolded: HashMap<usize, bool>,
    path: Vec<usize>,
    roots: VecDeque<usize>,
}

/// Each object whose deletion is overdue, with what holds it.
pub fn trees<'a>(
    scope: &Scope,
    diagnosis: &Diagnosis<'a>,
    older_than: SignedDuration,
) -> impl Iterator<Item = (usize, Vec<Node<'a>>)> {
    let (graph, now) = (diagnosis.graph, Timestamp::now());
    let overdue = scope.objects(graph).filter(|(_, object)| {
        object.is_terminating()
            && !grace::is_within_period(object, now)
            && grace::terminating_for(object, now) >= older_than
    });
    let mut roots: Vec<_> = overdue.map(|(index, _)| index).collect();
    let mut holding = HashSet::new();
    for &index in &roots {
        holding
            .extend(finalizers::of(&graph[index]).iter().flat_map(|it| awaited(graph, index, it)));
    }
    roots.sort_by_key(|index| holding.contains(index));

    let (unfolded, path) = Default::default();
    let mut forest = Forest { graph, diagnosis, now, unfolded, path, roots: roots.into() };
    std::iter::from_fn(move || {
        let index = forest.roots.pop_front()?;
        let is_new = !forest.unfolded.contains_key(&index);
        Some((index, if is_new { forest.unfold(index) } else { Vec::new() }))
    })
    .filter(|(_, causes)| causes.iter().any(|it| it.is_overdue))
}

/// What the finalizer waits for. An Application's or a release's waits for what its controller has begun to delete.
fn awaited(graph: &Graph, index: usize, finalizer: &Finalizer) -> Vec<usize> {
    if !waits_for_its_list(&graph[index], finalizer.name) {
        return finalizer.waits_for(graph, index);
    }
    pruning::listed(graph, index).map(|it| it.0).filter(|&it| graph[it].is_terminating()).collect()
}

impl<'a> Forest<'_, 'a> {
    fn unfold(&mut self, index: usize) -> Vec<Node<'a>> {
        let (graph, diagnosis, object) = (self.graph, self.diagnosis, &self.graph[index]);
        let finalizers = finalizers::of(object);
        self.unfolded.insert(index, true);
        self.path.push(index);
        let mut causes: Vec<_> = finalizers.iter().map(|it| self.hold(index, *it)).collect();
        let has_own_controller = finalizers.iter().any(|it| it.known.is_none());
        if has_own_controller && !object.is(POD) && !object.is(NAMESPACE) {
            causes.extend(evidence::conditions(graph, index));
        }
        if finalizers.iter().any(|it| it.place.is_some() && awaited(graph, index, it).is_empty()) {
            causes.extend(diagnosis.of_mutating_webhooks(index));
        }
        let may_run = grace::has_period(object) && !object.is_finished_pod();
        if object.is(POD) && (finalizers.is_empty() || may_run) {
            causes.extend(diagnosis.of_running_pod(index));
        }
        if !object.metadata.finalizers.is_empty() {
            causes.extend(diagnosis.refusals(Effect::RefusesFinalizerRemoval, index));
        }
        if causes.is_empty() {
            causes.push(Cause::NoFinalizer(index).alone());
        }
        causes.extend(evidence::events(graph, index));
        self.path.pop();
        self.unfolded.insert(index, causes.iter().any(|it| it.is_overdue));
        causes
    }

    fn hold(&mut self, object: usize, finalizer: Finalizer<'a>) -> Node<'a> {
        let (diagnosis, waited) = (self.diagnosis, awaited(self.graph, object, &finalizer));
        let mut below: Vec<_> =
            waited.iter().filter_map(|&other| self.branch(other, object, &finalizer)).collect();
        let mut awaits = if below.is_empty() { Awaits::Remover } else { Awaits::Objects };
        if finalizer.waits() == Waits::Contents {
            below.extend(diagnosis.of_contents(object, &waited));
            awaits = Awaits::Contents(waited.len());
        }
        if below.is_empty() {
            below = diagnosis.of_idle_remover(object, finalizer);
        }
        below.extend(diagnosis.of_recreation(object, &finalizer));
        let waits_for_deletion = finalizer.waits() != Waits::Dependents
            && waited.iter().any(|it| self.graph[*it].is_terminating() && !self.path.contains(it));
        let waits_for_what_stays = waited.iter().any(|other| diagnosis.kept.contains(other))
            || below.iter().any(|it| matches!(it.cause, Cause::Awaited(_, State::StillBound(_))));
        let is_innermost = !waits_for_deletion && !waits_for_what_stays;
        Cause::Finalizer { object, finalizer, awaits, is_innermost }.over(below)
    }

    /// An object that a finalizer of `waiting` waits for. `None` if the object is only waiting for its turn.
    fn branch(&mut self, index: usize, waiting: usize, finalizer: &Finalizer) -> Option<Node<'a>> {
        let object = &self.graph[index];
        let (state, below) = if finalizer.waits() == Waits::Dependents {
            let refusals = self.diagnosis.refusals(Effect::RefusesReferenceRemoval, index);
            (State::NotReleased, Some(refusals).filter(|it| !it.is_empty())?)
        } else if !object.is_terminating() {
            return self.diagnosis.of_undeleted(index, waiting, finalizer.known?);
        } else if grace::is_within_period(object, self.now) {
            (State::WithinGracePeriod, Vec::new())
        } else if let Some(start) = self.path.iter().position(|it| *it == index) {
            (State::InCycle([&self.path[start..], &[index]].concat()), Vec::new())
        } else if self.unfolded.contains_key(&index) || self.path.len() >= Holder::MAX_DEPTH {
            self.roots.push_front(index);
            let is_overdue = self.unfolded.get(&index) != Some(&false);
            (State::ShownElsewhere { is_overdue }, Vec::new())
        } else {
            (State::Terminating, self.unfold(index))
        };
        Some(Cause::Awaited(index, state).over(below))
    }
}
