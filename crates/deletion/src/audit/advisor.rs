//! Forecasts a finding's steps before they are printed, and puts first what they would lose.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap, HashSet},
};

use ownerrefs_model::{
    kinds::names::PVC,
    report::{Finding, Holder},
    snapshot::Graph,
};

use super::saving::Saving;
use crate::{
    finalizers,
    forecast::{
        Forecast, Forecaster, Reason, Seed, going,
        loss::{Loss, Outlook},
    },
    kubectl::Kubectl,
    outages::Outages,
    steps::{Rank, Step, in_order},
    webhooks::Operation,
};

const DESTROYS: &str = "This loses data, unless you have saved it first.";

pub struct Advisor<'a> {
    pub graph: &'a Graph<'a>,
    pub forecaster: &'a Forecaster<'a>,
    outages: &'a Outages<'a>,
    pub kubectl: &'a Kubectl<'a>,
    /// For each [`Step::frees`], the deletions that wait for that cause to end.
    backlog: OnceCell<HashMap<String, Vec<Seed<'a>>>>,
    /// For each such cause that a finding has met: the objects that would be lost, and the finding that saves them.
    told: HashMap<String, (BTreeSet<usize>, String)>,
}

impl<'a> Advisor<'a> {
    pub fn new(forecaster: &'a Forecaster<'a>, outages: &'a Outages) -> Self {
        let (backlog, told) = Default::default();
        Self {
            graph: forecaster.graph,
            forecaster,
            outages,
            kubectl: outages.kubectl,
            backlog,
            told,
        }
    }

    /// Gives the finding its `steps`, which bring about the deletions that are `ending`.
    pub fn advise(
        &mut self,
        mut finding: Finding,
        mut steps: Vec<Step>,
        ending: Vec<Seed<'a>>,
    ) -> Finding {
        let (forecaster, graph) = (self.forecaster, self.graph);
        let deleted = steps.iter().filter_map(|step| step.deletes);
        let seeds: Vec<_> =
            deleted.clone().map(|index| going(index, Reason::Asked)).chain(ending).collect();
        let deleted_again = deleted.collect();
        // What lies further down a chain of terminating objects has a finding of its own.
        let forecast = forecaster.forecast(seeds, Holder::MAX_DEPTH);
        let losses = forecaster.losses(&forecast);
        let saving = self.saving(&forecast, &deleted_again);
        let mut first: Vec<_> =
            losses.iter().flat_map(|loss| saving.steps(loss)).chain(saving.leaks()).collect();
        let mut blind_spots = forecaster.blind_spots(&forecast);
        let is_blind =
            |index: usize| graph.is_live && !graph.coverage.has(PVC, &graph[index].namespace);
        if !graph.coverage.is_complete() && forecast.deleted().any(is_blind) {
            blind_spots.push("PersistentVolumeClaims could not be listed".into());
        }
        let warn = |spot| Rank::Warn.say(format!("More may be lost than is known here: {spot}."));
        first.extend(blind_spots.iter().map(warn));

        let lost: Vec<_> = losses.iter().filter(|loss| loss.is_data()).collect();
        if !lost.is_empty() {
            let is_doubtful = lost.iter().all(|it| it.outlook == Outlook::MayBeLost);
            let verb = if is_doubtful { "may" } else { "would" };
            let names = graph.names(lost.iter().map(|it| it.index));
            finding.message += &format!("; data {verb} be lost with {names}");
        }
        // Removing a finalizer by hand skips what its controller would destroy.
        let is_lost_by_force = !lost.iter().all(|it| {
            let pruner = saving.pruner_to_stop(it.index);
            it.needs_operator || pruner.is_some_and(|it| graph[it].is_terminating())
        });
        let own = lost.iter().map(|loss| loss.index).collect();
        let freed =
            steps.iter().filter_map(|it| Some((it.frees.clone()?, it.rank == Rank::Unblock)));
        let mut risky = HashSet::new();
        for (cause, is_webhook) in freed.collect::<BTreeSet<_>>() {
            let more = self.of_backlog(&cause, is_webhook, &finding, &own, &deleted_again);
            risky.extend((!more.is_empty()).then_some(cause));
            first.extend(more);
        }
        // A command that saves the data is not printed again as one that loses it.
        let saves: HashSet<_> =
            first.iter().filter(|it| it.rank == Rank::Save).map(|it| it.command.clone()).collect();
        steps.retain(|step| step.command.is_none() || !saves.contains(&step.command));
        let is_risky = |step: &&Step| {
            let acts =
                step.command.as_ref().is_some_and(|it| !it.only_reads()) || step.frees.is_some();
            let loses =
                if step.rank == Rank::LastResort { is_lost_by_force } else { !lost.is_empty() };
            step.rank != Rank::Rescue
                && ((acts && loses) || step.frees.as_ref().is_some_and(|it| risky.contains(it)))
        };
        let risky: HashSet<_> =
            steps.iter().filter(is_risky).map(|it| it.message.clone()).collect();
        for step in steps.iter_mut().filter(|step| risky.contains(&step.message)) {
            step.message = format!("{DESTROYS} {}", step.message);
        }
        first.append(&mut steps);
        Finding { next_steps: in_order(first), ..finding }
    }

    /// The data that a DELETE of one object loses, in words.
    pub fn lost_with(&self, index: usize) -> String {
        let forecast = self.forecaster.forecast([going(index, Reason::Asked)], Holder::MAX_DEPTH);
        let losses = self.forecaster.losses(&forecast);
        self.graph.names(losses.iter().filter(|it| it.is_data()).map(|it| it.index))
    }

    fn saving<'s>(&'s self, forecast: &'s Forecast, deleted: &'s HashSet<usize>) -> Saving<'s> {
        let Self { graph, kubectl, outages, .. } = self;
        Saving { graph, kubectl, outages, forecast, deleted_again: deleted }
    }

    /// The steps for what other deletions lose once `cause` no longer holds them. Only the first finding has them all.
    fn of_backlog(
        &mut self,
        cause: &str,
        is_webhook: bool,
        finding: &Finding,
        own: &HashSet<usize>,
        deleted_again: &HashSet<usize>,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        if !self.told.contains_key(cause) {
            let seeds = self.backlog.get_or_init(|| self.find_backlog()).get(cause);
            let seeds = seeds.into_iter().flatten().copied();
            // A dead webhook may be all that stops these deletions, so no guard is assumed.
            let forecast = match is_webhook {
                true => self.forecaster.unguarded(seeds),
                false => self.forecaster.forecast(seeds, usize::MAX),
            };
            let mut losses = self.forecaster.losses(&forecast);
            losses.retain(Loss::is_data);
            let saving = self.saving(&forecast, deleted_again);
            let others = losses.iter().filter(|it| !own.contains(&it.index));
            steps.extend(others.flat_map(|it| saving.steps(it)));
            let subject =
                finding.subject.object.as_ref().map(ToString::to_string).unwrap_or_default();
            self.told.insert(cause.into(), (losses.iter().map(|it| it.index).collect(), subject));
        }
        let (lost, subject) = &self.told[cause];
        let mut others = lost.iter().copied().filter(|index| !own.contains(index));
        let names = self.graph.names(others.by_ref().take(5));
        if !names.is_empty() {
            let more = if others.next().is_some() { " and more" } else { "" };
            steps.push(Rank::Warn.say(format!(
                "Other deletions wait for {cause} too, and data would be lost with {names}{more}. \
                 The steps that save it are those for {subject}."
            )));
        }
        steps
    }

    fn find_backlog(&self) -> HashMap<String, Vec<Seed<'a>>> {
        let (graph, outages) = (self.graph, self.outages);
        let mut backlog: HashMap<_, Vec<_>> = HashMap::new();
        for (index, fate) in self.forecaster.under_way().fates() {
            let object = &graph[index];
            let mut holding = outages.refusing(Operation::Delete, index);
            let node = object.is_terminating().then(|| outages.node(index)).flatten();
            let mut causes = Vec::new();
            if object.is_terminating() {
                holding.extend(outages.refusing(Operation::Update, index).into_iter().chain(&node));
                let idle = finalizers::of(object)
                    .into_iter()
                    .filter(|it| it.waits_for(graph, index).is_empty());
                causes.extend(idle.map(|it| it.controller()));
            }
            // A dead conversion webhook can stall the garbage collector altogether.
            if self.forecaster.is_garbage(index) || object.has_finalizer(finalizers::FOREGROUND) {
                holding.extend(outages.conversions.values());
            }
            for cause in causes.into_iter().chain(holding.iter().map(|it| it.object.to_string())) {
                backlog.entry(cause).or_default().push((index, fate));
            }
        }
        backlog
    }
}
