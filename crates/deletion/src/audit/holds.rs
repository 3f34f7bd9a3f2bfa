//! Each deletion that is overdue, as a tree of what holds it, down to the root causes.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use owner_references_policy::text::printable;
use ownerrefs_model::{
    kinds::names::{NAMESPACE, POD},
    report::{Finding, Holder, Id, Likelihood},
    snapshot::{Graph, Scope},
};

use super::causes::Causes;
use crate::{
    finalizers::{self, Finalizer, Known, Waits},
    forecast::{Reason, Seed, going},
    grace,
    steps::{Rank, Step},
    webhooks::Operation,
};

struct Forest<'c, 'a> {
    graph: &'a Graph<'a>,
    /// Every root cause adds a step there, so a tree without one is only waiting out a grace period.
    causes: &'c mut Causes<'a>,
    now: Timestamp,
    /// Each object is unfolded once, which also ends a cycle. The value says whether it is overdue.
    unfolded: HashMap<usize, bool>,
    path: Vec<usize>,
    roots: VecDeque<usize>,
    /// The terminating objects in the tree at hand.
    ending: Vec<Seed<'a>>,
}

pub fn trees(scope: &Scope, causes: &mut Causes, older_than: SignedDuration) -> Vec<Finding> {
    let (graph, now) = (causes.graph, Timestamp::now());
    let overdue = scope.objects(graph).filter(|(_, object)| {
        object.is_terminating()
            && !grace::is_within_period(object, now)
            && grace::terminating_for(object, now) >= older_than
    });
    let mut roots: Vec<_> = overdue.map(|(index, _)| index).collect();
    let mut holding = HashSet::new();
    for &index in &roots {
        let finalizers = finalizers::of(&graph.objects[index]);
        holding.extend(finalizers.iter().flat_map(|finalizer| finalizer.waits_for(graph, index)));
    }
    roots.sort_by_key(|index| holding.contains(index));

    let mut forest = Forest {
        graph,
        causes,
        now,
        unfolded: HashMap::new(),
        path: Vec::new(),
        roots: roots.into(),
        ending: Vec::new(),
    };
    let mut findings = Vec::new();
    while let Some(index) = forest.roots.pop_front() {
        if forest.unfolded.contains_key(&index) {
            continue;
        }
        let held_by = forest.unfold(index);
        let ending = std::mem::take(&mut forest.ending);
        if !forest.causes.steps.is_empty() {
            let object = &graph.objects[index];
            let since =
                printable(object.metadata.deletion_timestamp.as_deref().unwrap_or_default(), 40);
            let message = format!("{} is terminating (deletionTimestamp {since})", object.name());
            let finding =
                Finding::about(graph, index, Id::Terminating, Likelihood::Certain, message);
            findings
                .push(forest.causes.advise(Finding { held_by, ..finding.into_warning() }, ending));
        }
    }
    findings
}

impl Forest<'_, '_> {
    fn unfold(&mut self, index: usize) -> Vec<Holder> {
        let object = &self.graph.objects[index];
        let (finalizers, steps_before) = (finalizers::of(object), self.causes.steps.len());
        self.unfolded.insert(index, true);
        self.path.push(index);
        self.ending.push(going(index, Reason::Doomed));
        let (mut holders, mut last_resorts) = (Vec::new(), Vec::new());
        for finalizer in &finalizers {
            holders.push(self.hold(index, finalizer, &mut last_resorts));
        }
        // Removing the later finalizers first keeps the index of each earlier one.
        self.causes.steps.extend(last_resorts.into_iter().rev());
        if finalizers.iter().any(|it| it.known.is_none())
            && !object.is(POD)
            && !object.is(NAMESPACE)
        {
            holders.extend(self.causes.of_own_conditions(index));
        }
        if finalizers
            .iter()
            .any(|it| it.place.is_some() && it.waits_for(self.graph, index).is_empty())
        {
            holders.extend(self.causes.of_mutating_webhooks(index));
        }
        let may_run = grace::has_period(object) && !object.is_finished_pod();
        if object.is(POD) && (finalizers.is_empty() || may_run) {
            holders.extend(self.causes.of_running_pod(index));
        }
        if !object.metadata.finalizers.is_empty() {
            holders.extend(self.causes.refusals(
                Operation::Update,
                index,
                "removing a finalizer from it is refused",
            ));
        }
        if holders.is_empty() {
            holders.push(self.causes.of_half_deleted(index));
        }
        self.path.pop();
        self.unfolded.insert(index, self.causes.steps.len() > steps_before);
        holders
    }

    fn hold(
        &mut self,
        index: usize,
        finalizer: &Finalizer,
        last_resorts: &mut Vec<Step>,
    ) -> Holder {
        let (objects, steps_before) = (self.graph.objects, self.causes.steps.len());
        let waited = finalizer.waits_for(self.graph, index);
        let mut held_by = Vec::new();
        let mut waits_for = finalizer.remover(&objects[index]);
        if let Some(known) = finalizer.known {
            held_by.extend(waited.iter().filter_map(|&other| self.branch(other, known)));
            if known.waits == Waits::Contents {
                held_by.extend(self.causes.of_contents(index, &waited));
                waits_for = format!("{}: {} left", known.objects, waited.len());
            } else if !held_by.is_empty() {
                waits_for = known.objects.into();
            }
        }
        if held_by.is_empty() {
            held_by = self.causes.of_idle_remover(index, finalizer);
        }
        held_by.extend(self.causes.of_recreation(index, finalizer));
        let waits_for_deletion = finalizer.waits() != Waits::Dependents
            && waited
                .iter()
                .any(|&other| objects[other].is_terminating() && !self.path.contains(&other));
        // Only the innermost finalizer is offered: removing an outer one would leave the cause behind.
        let waits_for_guard = waited.iter().any(|other| self.causes.kept.contains(other));
        if !waits_for_deletion && !waits_for_guard && self.causes.steps.len() > steps_before {
            last_resorts.push(self.causes.last_resort(index, finalizer));
        }
        let message = format!("finalizer {} waits for {waits_for}", finalizer.quoted());
        Holder { finalizer: Some(finalizer.name.into()), held_by, ..Holder::new(message) }
    }

    /// `None` for an object that is only waiting for its turn.
    fn branch(&mut self, index: usize, known: &Known) -> Option<Holder> {
        let object = &self.graph.objects[index];
        let (state, held_by) = if known.waits == Waits::Dependents {
            let refusals =
                self.causes.refusals(Operation::Update, index, "removing its reference is refused");
            ("not released", Some(refusals).filter(|it| !it.is_empty())?)
        } else if !object.is_terminating() {
            let state = if object.is_finished_pod() {
                "finished, but not yet deleted"
            } else {
                "not deleted"
            };
            (state, self.causes.of_undeleted(index, known)?)
        } else if grace::is_within_period(object, self.now) {
            ("terminating, within its grace period", Vec::new())
        } else if self.path.contains(&index) {
            self.causes.break_cycle(&self.path, index);
            ("terminating, in a cycle", Vec::new())
        } else if self.unfolded.contains_key(&index) || self.path.len() >= Holder::MAX_DEPTH {
            self.roots.push_front(index);
            if self.unfolded.get(&index) != Some(&false) {
                self.causes.steps.push(
                    Rank::Cure.say("Take the steps for the objects that are shown elsewhere."),
                );
            }
            ("terminating, shown elsewhere", Vec::new())
        } else {
            ("terminating", self.unfold(index))
        };
        let message = format!("{} ({state})", object.name());
        Some(Holder { object: Some(object.name()), held_by, ..Holder::new(message) })
    }
}
