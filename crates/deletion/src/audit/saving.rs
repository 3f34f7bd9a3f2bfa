//! The steps that save what a deletion would lose.

use std::collections::HashSet;

use ownerrefs_model::{
    kinds::names::{CRD, PV, PVC},
    report::{Holder, ObjectName},
    snapshot::{Graph, Pruner, annotations::ARGO_CD_TRACKING},
};
use serde_json::json;

use crate::{
    finalizers::{ORPHAN, RECLAIMING},
    forecast::{
        Forecast, Reason,
        loss::{Loss, Outlook, What},
        storage::{policy_of, storage_of},
    },
    grace, kept,
    kubectl::Kubectl,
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

/// The API group and kind of each Flux object that applies others. The group is also the prefix of the labels that it sets.
const FLUX: [(&str, &str); 2] =
    [("kustomize.toolkit.fluxcd.io", "Kustomization"), ("helm.toolkit.fluxcd.io", "HelmRelease")];

impl Saving<'_> {
    pub fn steps(&self, loss: &Loss) -> Vec<Step> {
        if loss.outlook == Outlook::Kept {
            let message = "These objects go, but their policy keeps the data behind them. That is billed until you delete it by hand:";
            return vec![
                Rank::Warn.step(message, self.kubectl.describe(&self.graph.name(loss.index))),
            ];
        }
        let mut steps = self.by_policy(loss);
        steps.extend(self.pruner_to_stop(loss.index).map_or(Vec::new(), |it| self.stop_pruner(it)));
        steps.extend(self.by_ownership(loss.index));
        if steps.is_empty() {
            steps.push(self.by_copy(loss));
        }
        if steps[0].rank <= Rank::Save
            && !self.outages.refusing(Operation::Update, loss.index).is_empty()
        {
            steps.push(Rank::Warn.say(
                "A dead webhook may refuse the commands above. If so, copy the data, or stop the controller \
                 that would delete it, before you go on. Repeat them once the webhook is dealt with.",
            ));
        }
        steps
    }

    fn by_policy(&self, loss: &Loss) -> Vec<Step> {
        let (graph, kubectl, object) = (self.graph, self.kubectl, &self.graph[loss.index]);
        let (patched, step) = match &loss.what {
            What::Storage(storage) => {
                let Some(volume) = storage.volume_of(graph, loss.index) else { return Vec::new() };
                let advice = format!(
                    "With the {} Delete, the data is destroyed as soon as the {} goes. To keep it, set Retain. \
                     The storage is then billed until you delete it by hand:",
                    storage.policy_name, storage.claim.1
                );
                let retain =
                    kubectl.merge(&volume, &json!({"spec": {storage.policy_field: "Retain"}}));
                let patched = storage_of(graph, loss.index).map_or(loss.index, |it| it.0);
                (patched, Rank::Save.step(advice, retain))
            }
            What::CloudResource(patch) => {
                let advice = "The operator destroys the cloud resource as soon as it runs. To keep that, change the deletion policy:";
                (loss.index, Rank::Save.step(advice, kubectl.merge(&object.name(), patch)))
            }
            _ => return Vec::new(),
        };
        let is_past_keeping = object.is(PVC)
            && (object.is_terminating() || kept::is_in_terminating_namespace(graph, object));
        let advice = "Copy the claim too. An operator adopts a new claim only if it has the old labels and annotations:";
        let copy =
            is_past_keeping.then(|| Rank::Save.step(advice, kubectl.copy_claim(&object.name())));
        [step].into_iter().chain(copy).chain(self.before_patching(patched)).collect()
    }

    /// What keeps a GitOps tool from undoing a patch of the object.
    fn before_patching(&self, index: usize) -> Vec<Step> {
        let object = &self.graph[index];
        let appliers = FLUX.iter().filter_map(|(group, kind)| {
            let [namespace, name] =
                ["namespace", "name"].map(|it| object.label(&format!("{group}/{it}")));
            Some(ObjectName::new(&format!("{group}/v1"), kind, namespace?, name?))
        });
        let advice =
            "Flux would undo the patches below. Suspend it until the same change is in Git:";
        let warning = "Argo CD may undo the patches above. Make the same change in Git, or turn off the Application's automated sync.";
        let of_argo_cd = object.annotation(ARGO_CD_TRACKING).map(|_| Rank::Warn.say(warning));
        appliers.map(|it| self.suspend(Rank::Stop, advice, &it)).chain(of_argo_cd).collect()
    }

    /// Flux leaves the fields of this field manager alone, even where another Kustomization applies the object.
    fn suspend(&self, rank: Rank, advice: &str, object: &ObjectName) -> Step {
        let (manager, patch) =
            ("--field-manager=flux-client-side-apply", r#"{"spec":{"suspend":true}}"#);
        rank.step(advice, self.kubectl.on("patch", object, &[manager, "--type=merge", "-p", patch]))
    }

    /// The object, and the objects whose deletion causes its deletion, nearest first.
    fn chain(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&it| self.forecast.cause(it)).take(Holder::MAX_DEPTH)
    }

    /// The farthest Application or Flux object whose pruning has yet to reach the object. A nearer one could be put back as it was.
    pub fn pruner_to_stop(&self, index: usize) -> Option<usize> {
        let objects = self.graph.objects;
        let untouched = self.chain(index).take_while(|it| !objects[*it].is_terminating());
        let pruned = untouched.filter(|it| {
            matches!(self.forecast.reason(*it), Some(Reason::Pruned | Reason::Unless(_)))
        });
        let pruners = pruned.filter_map(|it| self.forecast.cause(it));
        pruners.filter(|it| Pruner::of(&objects[*it]) != Some(Pruner::CrossplaneClaim)).last()
    }

    fn stop_pruner(&self, index: usize) -> Vec<Step> {
        let (graph, kubectl, pruner) = (self.graph, self.kubectl, &self.graph[index]);
        if Pruner::of(pruner) != Some(Pruner::ArgoCdApplication) {
            let advice = "Flux deletes what it deployed. To keep all that, suspend it:";
            return vec![self.suspend(Rank::Save, advice, &pruner.name())];
        }
        let advice = "Argo CD deletes what the Application deployed. To keep all that, remove its finalizer:";
        let mut steps = vec![Rank::Save.step(advice, kubectl.stop_pruning(pruner))];
        // No finalizer can be put back on a terminating object.
        if !pruner.is_terminating() {
            let owners = graph.owners(pruner).map(|it| &graph[it]);
            let sets = owners.filter(|it| *it.kind == *"ApplicationSet" && !it.is_terminating());
            let advice = "The ApplicationSet would put its Application's finalizer back. Delete it, and leave its Applications:";
            steps.extend(sets.map(|it| Rank::Stop.step(advice, kubectl.orphan(&it.name()))));
            steps.extend(self.before_patching(index));
        }
        steps
    }

    /// Whether the garbage collector alone would delete the object, and has yet to.
    fn is_only_collected(&self, index: usize) -> bool {
        let (graph, object) = (self.graph, &self.graph[index]);
        let mut containers =
            [graph.namespace_of(object), graph.crd_of(object)].into_iter().flatten();
        self.forecast.reason(index) == Some(Reason::Collected)
            && !object.is_terminating()
            && !containers.any(|it| self.forecast.is_deleted(it) || graph[it].is_terminating())
    }

    fn by_ownership(&self, index: usize) -> Option<Step> {
        let objects = self.graph.objects;
        self.is_only_collected(index).then_some(())?;
        let hangs_by_one =
            |it: usize| self.is_only_collected(it) && objects[it].references().len() == 1;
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
                self.kubectl.orphan(&objects[top].name()),
            ),
            None => Rank::Save.step(
                "The garbage collector deletes an object whose owners are gone. To keep it, orphan it by removing its owner references:",
                self.kubectl.remove_references(&objects[index].name()),
            ),
        })
    }

    /// A Secret can be copied. For any other loss, this is a warning.
    fn by_copy(&self, loss: &Loss) -> Step {
        let advice = "Nothing can keep these Secrets, so copy those that you need. The file will hold their keys:";
        match loss.what {
            What::Secret => {
                Rank::Save.step(advice, self.kubectl.copy(&self.graph.name(loss.index)))
            }
            _ => Rank::Warn.say(format!("{}.", loss.in_words(self.graph))),
        }
    }

    /// The volumes that would go and leave their disk, because they were deleted before their claim.
    pub fn leaks(&self) -> impl Iterator<Item = Step> {
        let leaking = self.forecast.deleted().filter(|&index| {
            let volume = &self.graph[index];
            let is_reclaimed = || {
                policy_of(self.graph, index) == "Delete"
                    && RECLAIMING.iter().any(|it| volume.has_finalizer(it))
            };
            volume.is(PV) && volume.is_terminating() && !is_reclaimed()
        });
        let message = "Once a PersistentVolume that was deleted by hand is gone, its disk can be left behind \
            in the storage system, and still be billed. Note which disk it is:";
        leaking.map(move |index| {
            Rank::Warn.step(message, self.kubectl.describe(&self.graph.name(index)))
        })
    }
}
