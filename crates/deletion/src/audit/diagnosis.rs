//! The root causes of an overdue deletion, which are the leaves of its tree.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use ownerrefs_model::{
    kinds::names::{JOB, MUTATING_WEBHOOKS, NODE, PV},
    report::Likelihood,
    snapshot::{Details, Graph, Standing, admission::Webhook},
};

use super::cause::{Cause, Effect, Node, NodeState, State};
use crate::{
    finalizers::{FOREGROUND, Finalizer, JOB_TRACKING, Known, ORPHAN, Release, Waits},
    forecast::Forecaster,
    grace, kept,
    outages::{Outage, Outages},
    webhooks::{Operation, Request},
};

/// The most references of one object that are named under each of its owners.
const MAX_DOUBTS: usize = 10;

pub struct Diagnosis<'a> {
    pub graph: &'a Graph<'a>,
    pub outages: &'a Outages<'a>,
    /// The objects that the guard keeps.
    pub kept: BTreeSet<usize>,
    /// The mutating webhooks that are not down, each with the index of its MutatingWebhookConfiguration.
    mutating_webhooks: Vec<(usize, &'a Webhook)>,
    owners: RefCell<HashMap<usize, Owners>>,
}

/// The state of a dependent's owners, which is worked out once, however many owners wait for the dependent.
#[derive(Clone, Default)]
struct Owners {
    has_lasting: bool,
    /// The places of the references that the garbage collector cannot look up, last first.
    doubts: Vec<usize>,
}

pub fn outage(effect: impl Into<Option<Effect>>, outage: &Outage) -> Node<'static> {
    Cause::Outage(effect.into(), outage.clone()).alone()
}

impl<'a> Diagnosis<'a> {
    pub fn new(forecaster: &'a Forecaster<'a>, outages: &'a Outages) -> Self {
        let (graph, mut mutating_webhooks) = (forecaster.graph, Vec::new());
        for (index, object) in graph.all().filter(|(_, it)| it.is(MUTATING_WEBHOOKS)) {
            let Details::Webhooks(webhooks) = &object.details else { continue };
            // This project's own webhook changes no finalizer.
            let others = webhooks.iter().filter(|it| {
                outages.webhook(&it.name).is_none() && !it.name.contains("owner-references")
            });
            mutating_webhooks.extend(others.map(|webhook| (index, webhook)));
        }
        let kept = kept::find(graph, forecaster.guard);
        Self { graph, outages, kept, mutating_webhooks, owners: RefCell::default() }
    }

    /// The dead webhooks that have this effect on the object.
    pub fn refusals(&self, effect: Effect, index: usize) -> Vec<Node<'a>> {
        let is_deletion = matches!(effect, Effect::RefusesDeletion);
        let operation = if is_deletion { Operation::Delete } else { Operation::Update };
        self.outages.refusing(operation, index).into_iter().map(|it| outage(effect, it)).collect()
    }

    /// A finalizer that waits for no object, and has not been removed.
    pub fn of_idle_remover(&self, index: usize, finalizer: Finalizer<'a>) -> Vec<Node<'a>> {
        if [FOREGROUND, ORPHAN].contains(&finalizer.name) {
            return self.of_idle_collector();
        }
        let mut causes = vec![Cause::IdleRemover(index, finalizer).alone()];
        let node =
            self.outages.node(index).filter(|_| finalizer.name.starts_with("external-attacher/"));
        causes.extend(node.map(|it| outage(None, &it)));
        let lacks_job = finalizer.name == JOB_TRACKING
            && self.graph.coverage.has(JOB, &self.graph[index].namespace)
            && self.graph.linked(index, JOB).next().is_none();
        causes.extend(lacks_job.then(|| Cause::MissingJob.alone()));
        causes
    }

    /// The garbage collector waits for every kind to be listed, so a dead conversion webhook can stall it.
    fn stalls(&self, at_least: Likelihood) -> impl Iterator<Item = Node<'a>> {
        let conversions =
            self.outages.conversions.values().filter(move |it| it.likelihood >= at_least);
        conversions.map(|it| outage(Effect::StallsCollector, it))
    }

    /// Why an object whose owner is gone is still there, if an outage tells.
    pub fn of_garbage(&self, index: usize) -> Vec<Node<'a>> {
        match self.refusals(Effect::RefusesDeletion, index) {
            // Files often lack the owner, and just as often the Service.
            none if none.is_empty() => self.stalls(Likelihood::Likely).collect(),
            refusals => refusals,
        }
    }

    fn of_idle_collector(&self) -> Vec<Node<'a>> {
        self.stalls(Likelihood::Possible).chain([Cause::IdleCollector.alone()]).collect()
    }

    /// An object that is not terminating, and that a finalizer of `waiting` waits for. `None` if it only waits for its turn.
    pub fn of_undeleted(&self, index: usize, waiting: usize, known: &Known) -> Option<Node<'a>> {
        let is_meant_to_stay = !kept::is_in_terminating_namespace(self.graph, &self.graph[index]);
        let below = match known.release {
            Release::Delete(_) if self.graph[waiting].is(PV) && is_meant_to_stay => {
                return Some(Cause::Awaited(index, State::StillBound(waiting)).alone());
            }
            Release::Automatic if self.kept.contains(&index) => {
                vec![Cause::KeptByGuard(index).alone()]
            }
            Release::Automatic if known.waits == Waits::BlockingDependents => {
                self.of_uncollected(index)
            }
            Release::Inspect(_) => Vec::new(),
            _ => self.refusals(Effect::RefusesDeletion, index),
        };
        let is_in_turn = known.waits == Waits::Contents && below.is_empty();
        (!is_in_turn).then(|| Cause::Awaited(index, State::NotDeleted(known.release)).over(below))
    }

    fn owners(&self, index: usize) -> Owners {
        let (graph, outages) = (self.graph, self.outages);
        let find = || {
            let mut owners = Owners::default();
            for (place, reference) in graph[index].references().iter().enumerate().rev() {
                match graph.standing(index, reference) {
                    Standing::Exists(owner) => owners.has_lasting |= !graph[owner].is_terminating(),
                    Standing::Unknown if outages.api_service(&reference.api_version).is_none() => {}
                    Standing::Unresolvable | Standing::Unknown => owners.doubts.push(place),
                    Standing::Gone => {}
                }
            }
            owners.doubts.truncate(MAX_DOUBTS);
            owners
        };
        self.owners.borrow_mut().entry(index).or_insert_with(find).clone()
    }

    /// A blocking dependent that the garbage collector has not deleted.
    fn of_uncollected(&self, object: usize) -> Vec<Node<'a>> {
        let Owners { has_lasting: has_lasting_owner, doubts } = self.owners(object);
        let doubts = doubts.into_iter().filter_map(|place| {
            let reference = &self.graph[object].references()[place];
            if self.graph.standing(object, reference) == Standing::Unresolvable {
                return Some(Cause::UnresolvableOwner { object, place, has_lasting_owner }.alone());
            }
            Some(outage(Effect::HidesOwner, self.outages.api_service(&reference.api_version)?))
        });
        let mut causes: Vec<_> = doubts.collect();
        if has_lasting_owner || !causes.is_empty() {
            causes.extend(self.refusals(Effect::RefusesReferenceRemoval, object));
        }
        if !has_lasting_owner {
            causes.extend(self.refusals(Effect::RefusesDeletion, object));
        }
        if causes.is_empty() { self.of_idle_collector() } else { causes }
    }

    pub fn of_running_pod(&self, pod: usize) -> Option<Node<'a>> {
        let object = &self.graph[pod];
        let is_scheduled = object.links.iter().any(|link| link.kind == NODE);
        (is_scheduled || object.metadata.finalizers.is_empty()).then_some(())?;
        let fault = self.outages.node(pod);
        let node = match (&fault, self.graph.linked(pod, NODE).next()) {
            (None, _) => NodeState::NoKnownFault,
            (Some(_), Some(_)) => NodeState::NotReady,
            (Some(_), None) => NodeState::Gone,
        };
        let refusals = self.refusals(Effect::RefusesDeletion, pod);
        let below = fault.iter().map(|it| outage(None, it)).chain(refusals);
        Some(Cause::RunningPod { pod, node }.over(below.collect()))
    }

    pub fn of_recreation(&self, owner: usize, finalizer: &Finalizer) -> Option<Node<'a>> {
        let (graph, blocks_foreground) = (self.graph, finalizer.name == FOREGROUND);
        (blocks_foreground || finalizer.known.is_none()).then_some(())?;
        let &(newer, _) = graph.dependents(owner).iter().find(|(dependent, reference)| {
            (reference.is_blocking() || !blocks_foreground)
                && grace::is_newer_than_deletion(&graph[*dependent], &graph[owner])
        })?;
        Some(Cause::Recreation { owner, newer, blocks_foreground }.alone())
    }

    pub fn of_mutating_webhooks(&self, index: usize) -> impl Iterator<Item = Node<'a>> {
        let (graph, operation) = (self.graph, Operation::Update);
        let request = Request { operation, object: &graph[index], graph };
        let called = self.mutating_webhooks.iter().filter(move |it| request.reaches(it.1));
        called.map(|&(configuration, it)| Cause::MutatingWebhook(configuration, it).alone())
    }
}
