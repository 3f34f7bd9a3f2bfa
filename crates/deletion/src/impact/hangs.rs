//! What would keep a deletion from finishing.

use jiff::Timestamp;
use ownerrefs_model::{
    kinds::names::{NAMESPACE, NODE, POD},
    report::{Finding, Id, Likelihood},
    snapshot::Graph,
    words::owner_in_words,
};

use super::needs::Operators;
use crate::{
    finalizers::{self, Release},
    forecast::{Cascade, Fate, Forecast, Keeper, Reason},
    grace,
    outages::{Outage, Outages},
    steps::grouped,
    webhooks::Operation,
};

/// The API server refuses to delete these Namespaces.
const IMMORTAL_NAMESPACES: [&str; 3] = ["default", "kube-public", "kube-system"];

pub struct Hang {
    pub index: usize,
    pub likelihood: Likelihood,
    why: String,
}

struct Search<'a> {
    graph: &'a Graph<'a>,
    forecast: &'a Forecast<'a>,
    outages: &'a Outages<'a>,
    operators: &'a Operators<'a>,
    now: Timestamp,
    hangs: Vec<Hang>,
}

pub fn find(forecast: &Forecast, outages: &Outages, operators: &Operators) -> Vec<Hang> {
    let (graph, now) = (outages.graph, Timestamp::now());
    let mut search = Search { graph, forecast, outages, operators, now, hangs: Vec::new() };
    for (index, fate) in forecast.fates() {
        // What holds the deletions that are under way is for `audit` to tell.
        if let Fate::Deleted(cascade, reason) = fate
            && ![Reason::Released, Reason::Doomed].contains(&reason)
        {
            search.dependents(index, cascade, reason);
            search.finalizers(index);
            search.servers(index, cascade, reason);
        }
    }
    search.hangs
}

/// One finding for each cause, however many objects it holds.
pub fn findings(graph: &Graph, hangs: Vec<Hang>) -> Vec<Finding> {
    let findings = grouped(hangs.iter(), |hang| &hang.why).into_iter().map(|mut alike| {
        alike.dedup_by_key(|hang| hang.index);
        let Hang { index, likelihood, why } = alike[0];
        let names = graph.names(alike.iter().map(|hang| hang.index));
        let verb = if *likelihood == Likelihood::Possible { "could" } else { "would" };
        let message = format!("the deletion of {names} {verb} hang: {why}");
        graph.finding(*index, Id::DeletionHangs, *likelihood, message)
    });
    findings.collect()
}

impl Search<'_> {
    fn add(&mut self, index: usize, likelihood: Likelihood, why: impl Into<String>) {
        self.hangs.push(Hang { index, likelihood, why: why.into() });
    }

    fn add_outages<'o>(&mut self, index: usize, outages: impl IntoIterator<Item = &'o Outage>) {
        outages.into_iter().for_each(|it| self.add(index, it.likelihood, &it.message));
    }

    fn add_guarded(&mut self, index: usize, kept: usize) {
        let why = format!("the deletion guard keeps {}", self.graph.name(kept));
        self.add(index, Likelihood::Likely, why);
    }

    fn dependents(&mut self, index: usize, cascade: Cascade, reason: Reason) {
        // A dependent is deleted in the foreground only if its owner still waits when its turn comes.
        let likelihood =
            if reason == Reason::Asked { Likelihood::Certain } else { Likelihood::Likely };
        for &(dependent, reference) in self.graph.dependents(index) {
            let is_awaited = cascade == Cascade::Foreground && reference.is_blocking();
            match self.forecast.fate(dependent) {
                _ if is_awaited && dependent == index => {
                    self.add(index, likelihood, "it blocks its own deletion in the foreground")
                }
                Some(Fate::Kept(Keeper::Guard)) if is_awaited => self.add_guarded(index, dependent),
                Some(Fate::Kept(Keeper::Unresolvable(other))) if is_awaited => {
                    let why = format!(
                        "the garbage collector leaves the blocking dependent {} alone, since it cannot look up its owner {}",
                        self.graph.name(dependent),
                        owner_in_words(other)
                    );
                    self.add(index, likelihood, why);
                }
                Some(Fate::Kept(_) | Fate::Orphaned)
                    if is_awaited || cascade == Cascade::Orphan =>
                {
                    self.add_outages(index, self.outages.refusing(Operation::Update, dependent))
                }
                _ => {}
            }
        }
    }

    fn finalizers(&mut self, index: usize) {
        let (graph, object) = (self.graph, &self.graph[index]);
        if object.is_terminating() && !grace::is_within_period(object, self.now) {
            let why = "it is under way already, and `ownerrefs audit` shows what holds it";
            self.add(index, Likelihood::Likely, why);
        }
        for finalizer in finalizers::with_implied(object, self.graph) {
            let waits = format!("finalizer {} waits for", finalizer.quoted());
            let Some(known) = finalizer.known else {
                let (likelihood, remover) = match self.operators.get(&(index, finalizer.name)) {
                    Some(&(operator, likelihood)) => {
                        let operator = graph.name(operator);
                        (likelihood, format!("its controller, and {operator} would be deleted too"))
                    }
                    None => (Likelihood::Possible, finalizer.remover(object)),
                };
                self.add(index, likelihood, format!("{waits} {remover}"));
                continue;
            };
            let mut staying = finalizer.waits_for(self.graph, index);
            staying.retain(|&it| !self.forecast.is_deleted(it) && !graph[it].is_terminating());
            if matches!(known.release, Release::Delete(_)) && !staying.is_empty() {
                let names = graph.names(staying);
                self.add(index, Likelihood::Certain, format!("{waits} {names}, which would stay"));
            }
        }
    }

    fn servers(&mut self, index: usize, cascade: Cascade, reason: Reason) {
        let (outages, object) = (self.outages, &self.graph[index]);
        // A server that goes in the same deletion still answers the first request.
        let refusing = outages.refusing(Operation::Delete, index).into_iter();
        self.add_outages(index, refusing.filter(|it| reason != Reason::Asked || !it.is_foreseen));
        if !object.metadata.finalizers.is_empty() || cascade != Cascade::Background {
            self.add_outages(index, outages.refusing(Operation::Update, index));
        }
        self.add_outages(index, outages.conversions.get(&index));
        // No kubelet is needed for a pod that has finished, or whose Node has been deleted.
        let has_node = self.graph.linked(index, NODE).next().is_some();
        if object.is(POD) && !object.is_finished_pod() && has_node {
            self.add_outages(index, &outages.node(index));
        } else if object.is(NAMESPACE) && IMMORTAL_NAMESPACES.contains(&&*object.metadata.name) {
            self.add(index, Likelihood::Certain, "the API server refuses to delete this namespace");
        } else if object.is(NAMESPACE) {
            self.add_outages(index, outages.hiding_contents());
            let is_kept =
                |it: &&usize| matches!(self.forecast.fate(**it), Some(Fate::Kept(Keeper::Guard)));
            if let Some(&kept) = self.graph.contents(index).iter().find(is_kept) {
                self.add_guarded(index, kept);
            }
        }
    }
}
