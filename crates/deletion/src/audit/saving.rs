//! The steps that save what a deletion would lose.

use std::collections::HashSet;

use ownerrefs_model::{
    kinds::names::{CRD, PV},
    report::Holder,
    snapshot::{
        Graph,
        inventory::{ARGO_CD_FINALIZER, Pruner},
    },
};
use serde_json::json;

use crate::{
    finalizers::{self, ORPHAN, RECLAIMING},
    forecast::{
        Forecast, Reason,
        losses::{Loss, What},
        storage::{Storage, policy_of},
    },
    grace,
    kubectl::{Command, Kubectl},
    outages::Outages,
    steps::{Rank, Step},
    webhooks::Operation,
};

pub struct Saving<'a> {
    pub graph: &'a Graph<'a>,
    pub kubectl: &'a Kubectl<'a>,
    pub outages: &'a Outages<'a>,
    pub forecast: &'a Forecast<'a>,
    /// The objects that later steps delete in the background, which would undo an orphaning delete.
    pub deleted_again: &'a HashSet<usize>,
}

/// Sets the policy of the volume that the object `index` is or claims to `Retain`.
pub fn retain(
    graph: &Graph,
    kubectl: &Kubectl,
    storage: &Storage,
    index: usize,
) -> Option<Command> {
    Some(kubectl.merge(
        &storage.volume_of(graph, index)?,
        &json!({"spec": {storage.policy_field: "Retain"}}),
    ))
}

impl Saving<'_> {
    pub fn steps(&self, loss: &Loss) -> Vec<Step> {
        if loss.is_kept() {
            let message = "These objects go, but their policy keeps the data behind them. That is billed until you delete it by hand:";
            return vec![
                Rank::Warn
                    .step(message, self.kubectl.describe(&self.graph.objects[loss.index].name())),
            ];
        }
        let steps =
            [self.by_policy(loss), self.by_pruner(loss.index), self.by_ownership(loss.index)];
        let mut steps: Vec<_> = steps.into_iter().flatten().collect();
        if steps.is_empty() {
            steps.push(
                self.by_copy(loss)
                    .unwrap_or_else(|| Rank::Warn.say(format!("{}.", loss.in_words(self.graph)))),
            );
        }
        if steps[0].rank == Rank::Save
            && !self.outages.refusing(Operation::Update, loss.index).is_empty()
        {
            steps.push(Rank::Warn.say(
                "A dead webhook may refuse the commands above. If so, copy the data, or stop the controller \
                 that would delete it, before you go on. Repeat them once the webhook is dealt with.",
            ));
        }
        steps
    }

    fn by_policy(&self, loss: &Loss) -> Option<Step> {
        Some(match &loss.what {
            What::Storage(storage) => Rank::Save.step(
                format!(
                    "With the {} Delete, the data is destroyed as soon as the {} goes. To keep it, set Retain. \
                     The storage is then billed until you delete it by hand:",
                    storage.policy_name, storage.claim.1
                ),
                retain(self.graph, self.kubectl, storage, loss.index)?,
            ),
            What::CloudResource(patch) => Rank::Save.step(
                "The operator destroys the cloud resource as soon as it runs. To keep that, change the deletion policy:",
                self.kubectl.merge(&self.graph.objects[loss.index].name(), patch),
            ),
            _ => return None,
        })
    }

    /// The object, and the objects whose deletion causes its deletion, nearest first.
    fn chain(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&it| self.forecast.cause(it)).take(Holder::MAX_DEPTH)
    }

    fn by_pruner(&self, index: usize) -> Option<Step> {
        let pruned =
            self.chain(index).find(|&it| self.forecast.reason(it) == Some(Reason::Pruned))?;
        let pruner = &self.graph.objects[self.forecast.cause(pruned)?];
        Some(match Pruner::of(pruner)? {
            Pruner::ArgoCdApplication => Rank::Save.step(
                "Argo CD deletes what the Application deployed. To keep all that, remove its finalizer:",
                self.kubectl.remove_finalizer(
                    &pruner.name(),
                    finalizers::of(pruner).iter().find(|it| it.name.starts_with(ARGO_CD_FINALIZER))?,
                ),
            ),
            Pruner::FluxKustomization | Pruner::FluxHelmRelease => Rank::Save.step(
                "Flux deletes what it deployed. To keep all that, suspend it:",
                self.kubectl.merge(&pruner.name(), &json!({"spec": {"suspend": true}})),
            ),
            Pruner::CrossplaneClaim => return None,
        })
    }

    /// Whether the garbage collector alone would delete the object, and has yet to.
    fn is_only_collected(&self, index: usize) -> bool {
        let (graph, object) = (self.graph, &self.graph.objects[index]);
        let mut containers =
            [graph.namespace_of(object), graph.crd_of(object)].into_iter().flatten();
        self.forecast.reason(index) == Some(Reason::Collected)
            && !object.is_terminating()
            && !containers
                .any(|it| self.forecast.is_deleted(it) || graph.objects[it].is_terminating())
    }

    fn by_ownership(&self, index: usize) -> Option<Step> {
        let objects = self.graph.objects;
        self.is_only_collected(index).then_some(())?;
        let hangs_by_one = |it: usize| {
            self.is_only_collected(it) && objects[it].metadata.owner_references.len() == 1
        };
        let top = self.chain(index).find(|&it| !hangs_by_one(it)).filter(|top| {
            let owner = &objects[*top];
            owner.is_terminating()
                && !(owner.is(CRD)
                    || owner.has_finalizer(ORPHAN)
                    || grace::ignores_second_delete(owner))
                && !self.deleted_again.contains(top)
        });
        Some(match top {
            Some(top) => Rank::Save.step(
                "The garbage collector deletes the dependents once their owner goes. To keep them all, orphan them:",
                self.kubectl.on("delete", &objects[top].name(), &["--cascade=orphan", "--wait=false"]),
            ),
            None => Rank::Save.step(
                "The garbage collector deletes an object whose owners are gone. To keep it, orphan it by removing its owner references:",
                self.kubectl.remove_references(&objects[index].name()),
            ),
        })
    }

    fn by_copy(&self, loss: &Loss) -> Option<Step> {
        matches!(loss.what, What::Secret).then(|| {
            let copy = self.kubectl.copy(&self.graph.objects[loss.index].name());
            Rank::Save.step("Nothing can keep these Secrets, so copy those that you need. The file will hold their keys:", copy)
        })
    }

    /// The volumes that would go and leave their disk, because they were deleted before their claim.
    pub fn leaks(&self) -> impl Iterator<Item = Step> {
        let leaking = self.forecast.deleted().filter(|&index| {
            let volume = &self.graph.objects[index];
            let is_reclaimed = || {
                policy_of(self.graph, index) == "Delete"
                    && RECLAIMING.iter().any(|it| volume.has_finalizer(it))
            };
            volume.is(PV) && volume.is_terminating() && !is_reclaimed()
        });
        let message = "Once a PersistentVolume that was deleted by hand is gone, its disk can be left behind \
            in the storage system, and still be billed. Note which disk it is:";
        leaking.map(move |index| {
            Rank::Warn.step(message, self.kubectl.describe(&self.graph.objects[index].name()))
        })
    }
}
