//! The root causes of an overdue deletion: the leaves of its tree, and the steps that end each.

use std::collections::{BTreeSet, HashMap};

use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{
    kinds::names::{MUTATING_WEBHOOKS, NODE},
    report::{Finding, Holder, Likelihood},
    snapshot::{Graph, Standing, admission::Webhook, details::Details},
    words::owner_in_words,
};

use super::advisor::{Advisor, controller_of};
use crate::{
    finalizers::{FOREGROUND, Finalizer, Known, ORPHAN, Release, Waits},
    forecast::{Forecaster, Seed},
    kept,
    kubectl::Kubectl,
    outages::{Outage, Outages},
    steps::{Rank, Step},
    webhooks::Operation,
};

const CHECK_COLLECTOR: &str = "If this lasts, check that kube-controller-manager is running, and read its log. It renews this Lease:";
/// The most references of one object that are named under each of its owners.
const MAX_DOUBTS: usize = 10;

pub struct Causes<'a> {
    pub graph: &'a Graph<'a>,
    pub outages: &'a Outages<'a>,
    pub kubectl: &'a Kubectl<'a>,
    pub advisor: Advisor<'a>,
    /// The mutating webhooks that are not down, each with the index of its MutatingWebhookConfiguration.
    pub mutating_webhooks: Vec<(usize, &'a Webhook)>,
    /// The objects that the guard keeps, and those among them that a tree has shown.
    pub kept: BTreeSet<usize>,
    pub shown_kept: BTreeSet<usize>,
    owners: HashMap<usize, Owners>,
    /// The steps for the finding at hand.
    pub steps: Vec<Step>,
    /// Whether the finding has a likelier cause than a garbage collector that does not run.
    pub is_explained: bool,
}

/// The state of a dependent's owners, which is worked out once, however many owners wait for the dependent.
#[derive(Clone, Default)]
struct Owners {
    has_lasting: bool,
    /// The places of the references that the garbage collector cannot look up, last first.
    doubts: Vec<usize>,
}

impl<'a> Causes<'a> {
    pub fn new(forecaster: &'a Forecaster<'a>, outages: &'a Outages, kubectl: &'a Kubectl) -> Self {
        let (graph, mut mutating_webhooks) = (forecaster.graph, Vec::new());
        for (index, object) in
            graph.objects.iter().enumerate().filter(|(_, it)| it.is(MUTATING_WEBHOOKS))
        {
            let Details::Webhooks(webhooks) = &object.details else { continue };
            // This project's own webhook changes no finalizer.
            let others = webhooks.iter().filter(|it| {
                outages.webhook(&it.name).is_none() && !it.name.contains("owner-references")
            });
            mutating_webhooks.extend(others.map(|webhook| (index, webhook)));
        }
        let advisor = Advisor::new(forecaster, outages, kubectl);
        let (kept, (shown_kept, owners, steps, is_explained)) =
            (kept::find(forecaster), Default::default());
        Self {
            graph,
            outages,
            kubectl,
            advisor,
            mutating_webhooks,
            kept,
            shown_kept,
            owners,
            steps,
            is_explained,
        }
    }

    /// Gives the finding the steps that were gathered for it. They bring about the deletions that are `ending`.
    pub fn advise(&mut self, finding: Finding, ending: Vec<Seed<'a>>) -> Finding {
        let mut steps = std::mem::take(&mut self.steps);
        if std::mem::take(&mut self.is_explained) {
            steps.retain(|step| step.message != CHECK_COLLECTOR);
        }
        self.advisor.advise(finding, steps, ending)
    }

    pub fn report(&mut self, outage: &Outage) -> Holder {
        let frees = Some(outage.object.to_string());
        self.steps
            .extend(outage.steps.iter().map(|step| Step { frees: frees.clone(), ..step.clone() }));
        outage.holder()
    }

    pub fn report_as(&mut self, effect: &str, outage: &Outage) -> Holder {
        Holder { message: format!("{effect}: {}", outage.message), ..self.report(outage) }
    }

    pub fn inspect(&mut self, advice: &str, index: usize) {
        self.steps.push(
            Rank::Cure.step(advice, self.kubectl.describe(&self.graph.objects[index].name())),
        );
    }

    pub fn refusals(&mut self, operation: Operation, index: usize, effect: &str) -> Vec<Holder> {
        let refusing = self.outages.refusing(operation, index);
        refusing.into_iter().map(|outage| self.report_as(effect, outage)).collect()
    }

    pub fn last_resort(&self, index: usize, finalizer: &Finalizer) -> Step {
        let skipping = finalizer.known.map_or(
            "its controller does not clean up, which can leave cloud resources or data behind",
            |known| known.skipping,
        );
        let removal = self.kubectl.remove_finalizer(&self.graph.objects[index].name(), finalizer);
        let advice = format!("Remove the finalizer {}. Then {skipping}:", finalizer.quoted());
        Step {
            deletes: (finalizer.name == ORPHAN).then_some(index),
            ..Rank::LastResort.step(advice, removal)
        }
    }

    /// A finalizer that waits for no object, and has not been removed.
    pub fn of_idle_remover(&mut self, index: usize, finalizer: &Finalizer) -> Vec<Holder> {
        if [FOREGROUND, ORPHAN].contains(&finalizer.name) {
            return self.of_idle_collector();
        }
        let advice = match finalizer.known {
            Some(_) => "Check that what the finalizer waits for is running, and read its log.",
            None => {
                "Check that the finalizer's controller is running, and read its log. If it was uninstalled, reinstall it."
            }
        };
        self.inspect(&format!("{advice} The object's events may tell more:"), index);
        if let (None, Some(step)) = (finalizer.known, self.steps.last_mut()) {
            step.frees = Some(controller_of(finalizer));
        }
        let job = self.of_missing_job(index, finalizer);
        let node =
            self.outages.node(index).filter(|_| finalizer.name.starts_with("external-attacher/"));
        node.iter().map(|outage| self.report(outage)).chain(job).collect()
    }

    /// The garbage collector waits for every kind to be listed, so a dead conversion webhook can stall it.
    fn stalls(&mut self, at_least: Likelihood) -> Vec<Holder> {
        let conversions = self.outages.conversions.values().filter(|it| it.likelihood >= at_least);
        conversions.map(|it| self.report_as("the garbage collector may be stalled", it)).collect()
    }

    /// Why an object whose owner is gone is still there, if an outage tells.
    pub fn of_garbage(&mut self, index: usize) -> Vec<Holder> {
        match self.refusals(Operation::Delete, index, "its deletion is refused") {
            // Files often lack the owner, and just as often the Service.
            none if none.is_empty() => self.stalls(Likelihood::Likely),
            refusals => refusals,
        }
    }

    fn of_idle_collector(&mut self) -> Vec<Holder> {
        let stalls = self.stalls(Likelihood::Possible);
        let lease = self.kubectl.command(
            "get",
            "leases/kube-controller-manager",
            "kube-system",
            &["-o", "yaml"],
        );
        self.steps.push(Rank::Cure.step(CHECK_COLLECTOR, lease));
        stalls
    }

    /// An object that a finalizer waits for, and that is not terminating. `None` if it only waits for its turn.
    pub fn of_undeleted(&mut self, index: usize, known: &Known) -> Option<Vec<Holder>> {
        let mut causes = Vec::new();
        match known.release {
            Release::Automatic if self.kept.contains(&index) => {
                self.shown_kept.insert(index);
                self.steps.push(Rank::Cure.say(
                    "Decide on each object that the guard keeps. Its own finding has the commands.",
                ));
                return Some(vec![Holder::new("the deletion guard keeps it".into())]);
            }
            Release::Inspect(advice) => {
                self.inspect(advice, index);
                return Some(causes);
            }
            Release::Delete(advice) => self.steps.push(
                Rank::Cure
                    .step(advice, self.kubectl.delete(&self.graph.objects[index].name()))
                    .deleting(index),
            ),
            Release::Automatic if known.waits == Waits::BlockingDependents => {
                return Some(self.of_uncollected(index));
            }
            Release::Automatic => {}
        }
        causes.extend(self.refusals(Operation::Delete, index, "its deletion is refused"));
        (known.waits != Waits::Contents || !causes.is_empty()).then_some(causes)
    }

    fn owners(&mut self, index: usize) -> Owners {
        let (graph, outages) = (self.graph, self.outages);
        let find = || {
            let mut owners = Owners::default();
            for (place, reference) in
                graph.objects[index].metadata.owner_references.iter().enumerate().rev()
            {
                match graph.standing(index, reference) {
                    Standing::Exists(owner) => {
                        owners.has_lasting |= !graph.objects[owner].is_terminating()
                    }
                    Standing::Unknown if outages.api_service(&reference.api_version).is_none() => {}
                    Standing::Unresolvable | Standing::Unknown => owners.doubts.push(place),
                    Standing::Gone => {}
                }
            }
            owners.doubts.truncate(MAX_DOUBTS);
            owners
        };
        self.owners.entry(index).or_insert_with(find).clone()
    }

    /// A dependent that the garbage collector should have deleted, or released if it has another owner.
    fn of_uncollected(&mut self, index: usize) -> Vec<Holder> {
        let (graph, mut causes) = (self.graph, Vec::new());
        let (object, Owners { has_lasting: has_lasting_owner, doubts }) =
            (&graph.objects[index], self.owners(index));
        for (place, reference) in
            doubts.into_iter().map(|it| (it, &object.metadata.owner_references[it]))
        {
            match graph.standing(index, reference) {
                Standing::Unresolvable => {
                    let advice = "Remove the reference that the garbage collector cannot look up. \
                        The garbage collector then deletes the object, unless another owner keeps it:";
                    let removal =
                        self.kubectl.remove_reference(&object.name(), place, &reference.uid);
                    let deletes = (!has_lasting_owner).then_some(index);
                    self.steps.push(Step { deletes, ..Rank::Cure.step(advice, removal) });
                    causes.push(Holder::new(format!(
                        "the garbage collector leaves it alone, since it cannot look up its owner {} in {}",
                        owner_in_words(reference),
                        printable(&reference.api_version, 253)
                    )));
                }
                _ => {
                    let outage = self.outages.api_service(&reference.api_version);
                    causes.extend(
                        outage.map(|it| self.report_as("its other owner cannot be looked up", it)),
                    );
                }
            }
        }
        if has_lasting_owner || !causes.is_empty() {
            causes.extend(self.refusals(
                Operation::Update,
                index,
                "removing its reference is refused",
            ));
        }
        if !has_lasting_owner {
            causes.extend(self.refusals(Operation::Delete, index, "its deletion is refused"));
        }
        if causes.is_empty() { self.of_idle_collector() } else { causes }
    }

    /// A pod whose grace period is over, and which has not been confirmed to have stopped.
    pub fn of_running_pod(&mut self, index: usize) -> Vec<Holder> {
        let pod = &self.graph.objects[index];
        let node = pod.links.iter().find(|link| link.kind == NODE);
        if node.is_none() && !pod.metadata.finalizers.is_empty() {
            return Vec::new();
        }
        let outage = self.outages.node(index);
        let force = self.kubectl.on(
            "delete",
            &pod.name(),
            &["--force", "--grace-period=0", "--wait=false"],
        );
        let mut held_by: Vec<_> = outage.iter().map(|outage| self.report(outage)).collect();
        if outage.is_none() {
            self.inspect(
                "See why the kubelet cannot stop the pod, and read the kubelet's log:",
                index,
            );
        }
        let rank = if outage.is_some_and(|it| it.steps.is_empty()) {
            Rank::Cure
        } else {
            Rank::LastResort
        };
        let advice = "Once you are sure that its containers no longer run, delete the pod by force. \
            Otherwise two copies could write to one volume:";
        self.steps.push(rank.step(advice, force).deleting(index));
        held_by.extend(self.refusals(Operation::Delete, index, "its deletion is refused"));
        let prefix = if pod.metadata.finalizers.is_empty() { "no finalizer: " } else { "" };
        let node = node.map(|link| format!(" {}", quoted(&link.name, 253))).unwrap_or_default();
        vec![Holder {
            held_by,
            ..Holder::new(format!("{prefix}its node{node} has yet to confirm that it stopped"))
        }]
    }

    /// A terminating object that nothing holds.
    pub fn of_half_deleted(&mut self, index: usize) -> Holder {
        let deletion = self.kubectl.delete(&self.graph.objects[index].name());
        self.steps.push(
            Rank::Cure
                .step("Nothing holds the object, so delete it again:", deletion)
                .deleting(index),
        );
        Holder::new("no finalizer".into())
    }

    /// The last object of `path` waits for `closing`, which is on the path too.
    pub fn break_cycle(&mut self, path: &[usize], closing: usize) {
        let ring = path
            .iter()
            .copied()
            .skip_while(|&index| index != closing)
            .chain([closing])
            .collect::<Vec<_>>();
        let blocking = ring.windows(2).rev().find_map(|pair| {
            let [owner, dependent] = [pair[0], pair[1]].map(|index| &self.graph.objects[index]);
            let mut references = dependent.metadata.owner_references.iter().enumerate();
            let (place, reference) =
                references.find(|(_, it)| it.is_blocking() && it.uid == owner.metadata.uid)?;
            Some(self.kubectl.unblock_reference(&dependent.name(), place, &reference.uid))
        });
        match blocking {
            Some(unblock) => {
                let advice = "Break the cycle by setting blockOwnerDeletion to false in one reference. No clean-up is skipped:";
                self.steps.push(Rank::Cure.step(advice, unblock));
            }
            None => self.inspect("See which of the objects in the cycle can go first:", closing),
        }
    }
}
