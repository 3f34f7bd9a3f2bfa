//! The findings for what the guard keeps or `ownerrefs guard keep` has saved, with the ways to keep it or let it go.

use owner_references_policy::{
    object::OwnerReference,
    policy::protection::{LABEL, Protection},
    text::printable,
};
use ownerrefs_model::{
    kinds::names::{PV, PVC},
    report::{Finding, Id, ObjectName},
    snapshot::annotations::{FORMER_CLAIM, FORMER_OWNERS, KEPT_CLAIM},
    words::{owner_in_words, some_of},
};
use serde_json::{Value, json};

use super::advisor::Advisor;
use crate::{
    forecast::storage::Storage,
    kept::{self, SAVED},
    kubectl::{Command, NEW_UID, test},
    steps::{Rank, Step, in_order},
};

impl Advisor<'_> {
    pub fn of_kept(&self, index: usize) -> Vec<Finding> {
        let (graph, kubectl, object) = (self.graph, self.kubectl, &self.graph[index]);
        let references = object.references();
        let (why, mut steps) = match kept::is_in_terminating_namespace(graph, object) {
            true => ("its Namespace is terminating".into(), self.out_of_namespace(index)),
            false => self.without_owner(index),
        };
        steps.push(self.let_go(index));
        let message = format!("{} is kept by the deletion guard: {why}", object.name());
        let stalled = kept::stalled_set(graph, object, references).map(|set| {
            let (name, touch) = (graph.name(set), json!({"metadata": {"annotations": {KEPT_CLAIM: object.metadata.uid}}}));
            let advice = "To give the replica its old data, remove the claim's owner references, and make the controller look again:";
            let step = Rank::Cure.step(advice, kubectl.remove_references(&object.name()).and(kubectl.merge(&name, &touch)));
            let message = format!("{name} cannot scale up: the guard keeps {}, which names a pod that is gone as its owner", object.name());
            self.warning(set, Id::CannotScale, message, vec![step])
        });
        [self.warning(index, Id::KeptByGuard, message, steps)].into_iter().chain(stalled).collect()
    }

    /// An object with the label [`SAVED`].
    pub fn of_saved(&self, index: usize) -> Finding {
        let (kubectl, object, name) = (self.kubectl, &self.graph[index], self.graph.name(index));
        let mut unmark = json!({"metadata": {"labels": {SAVED: null}, "annotations": {FORMER_OWNERS: null, FORMER_CLAIM: null}}});
        let (former, mut steps) = (kept::former_owners(object), Vec::new());
        if object.is(PV)
            && object.annotation(FORMER_CLAIM).is_some()
            && self.graph.linked(index, PVC).next().is_none()
        {
            let advice = "To make its claim again, with the labels and annotations that it had, first create its Namespace. Then:";
            let create = kubectl.create_from_annotation(&name, FORMER_CLAIM);
            steps.push(Rank::Cure.step(advice, kubectl.reserve(&name).and(create)));
        }
        let advice = "To keep it as it is, remove the mark:";
        steps.push(Rank::Cure.step(advice, kubectl.merge(&name, &unmark)));
        let owner = former.iter().min_by_key(|it| it.controller != Some(true));
        if let Some(owner) = owner.filter(|_| object.references().is_empty()) {
            unmark["metadata"]["ownerReferences"] =
                json!([OwnerReference { uid: NEW_UID.into(), ..owner.clone() }]);
            steps.push(self.hand_over(index, owner, &unmark));
        }
        steps.extend((!object.is(PV)).then(|| self.let_go(index)));
        let owners = some_of(former.iter().map(owner_in_words));
        let from = if owners.is_empty() { "a terminating Namespace" } else { &owners };
        let message = format!(
            "{name} was saved from {from} by `ownerrefs guard keep`, and waits for your decision"
        );
        self.warning(index, Id::SavedByKeep, message, steps)
    }

    fn warning(&self, index: usize, id: Id, message: String, steps: Vec<Step>) -> Finding {
        let finding = self.graph.finding(index, id, self.graph.certainty(), message);
        Finding { next_steps: in_order(steps), ..finding.into_warning() }
    }

    fn let_go(&self, index: usize) -> Step {
        let cost = match self.lost_with(index) {
            names if names.is_empty() => "This cannot be undone".into(),
            names => format!("This loses the data of {names}"),
        };
        let advice = format!("To let it go, delete it by name. {cost}:");
        Rank::LastResort.step(advice, self.delete_by_name(index, "--wait=false"))
    }

    /// Unlocks the object first, if it is locked.
    fn delete_by_name(&self, index: usize, flag: &str) -> Command {
        let (kubectl, object) = (self.kubectl, &self.graph[index]);
        if !self.forecaster.guard.protection(object).is_locked() {
            return kubectl.on("delete", &object.name(), &[flag]);
        }
        // Once released, the object may be collected before the DELETE arrives.
        let release =
            kubectl.on("label", &object.name(), &["--overwrite", &format!("{LABEL}=false")]);
        release.and(kubectl.on("delete", &object.name(), &[flag, "--ignore-not-found"]))
    }

    fn hand_over(&self, index: usize, to: &OwnerReference, patch: &Value) -> Step {
        let (object, named) = (self.graph.name(index), owner_in_words(to));
        let owner = ObjectName::new(&to.api_version, &to.kind, &object.namespace, &to.name);
        let advice = format!(
            "To hand it to {named} once that exists again, give the reference the new UID:"
        );
        Rank::Instead.step(advice, self.kubectl.hand_over(&object, &owner, patch))
    }

    fn without_owner(&self, index: usize) -> (String, Vec<Step>) {
        let (graph, object) = (self.graph, &self.graph[index]);
        let references = object.references();
        let is_gone = |reference| kept::is_gone(graph, index, reference);
        let states = references.iter().map(|reference| {
            let state = match graph.named_by(reference, &object.namespace) {
                _ if !is_gone(reference) => "is being deleted, and waits for it",
                Some(_) => "has been recreated with another UID",
                None => "is gone",
            };
            format!("its owner {} {state}", owner_in_words(reference))
        });
        let keep = self.kubectl.remove_references(&object.name());
        let mut steps =
            vec![Rank::Cure.step("To keep it for good, remove its owner references:", keep)];
        let gone = references.iter().enumerate().filter(|(_, it)| is_gone(it));
        if let Some((place, reference)) = gone.min_by_key(|(_, it)| it.controller != Some(true)) {
            let path = format!("/metadata/ownerReferences/{place}/uid");
            let patch = json!([test(&path, &reference.uid), {"op": "replace", "path": path, "value": NEW_UID}]);
            steps.push(self.hand_over(index, reference, &patch));
        }
        if let ([owner], Protection::Guarded) =
            (references, self.forecaster.guard.protection(object))
        {
            let [api_version, kind] =
                [&owner.api_version, &owner.kind].map(|it| printable(it, 253));
            steps.push(Rank::Instead.say(format!(
                "If every such object is meant to go with its {kind}, add {{apiVersion: {api_version}, kind: {kind}}} to the \
                 setting disposableOwners, or label the objects {LABEL}=false. That also releases what is being kept now."
            )));
        }
        (some_of(states), steps)
    }

    fn out_of_namespace(&self, index: usize) -> Vec<Step> {
        let (kubectl, claim) = (self.kubectl, self.graph.name(index));
        let storage = Storage::of(&self.graph[index]).filter(|it| it.claim == PVC);
        let Some(volume) = storage.and_then(|it| it.volume_of(self.graph, index)) else {
            let advice = "A Namespace cannot be brought back. To create the object again elsewhere, copy it:";
            return vec![Rank::Cure.step(advice, kubectl.copy(&claim))];
        };
        let advice = "A Namespace cannot be brought back. To save the volume, copy the claim with its labels and \
            annotations, set Retain, delete the claim, and reserve the volume:";
        let saving = kubectl.copy_claim(&claim).and(kubectl.retain(&volume));
        let rescue = saving.and(self.delete_by_name(index, "--timeout=2m"));
        let then =
            "Once the Namespace has gone and you have created it again, make the claim again:";
        let create = Rank::Cure.step(then, kubectl.create_from_copy(&claim));
        vec![Rank::Cure.step(advice, rescue.and(kubectl.reserve(&volume))), create]
    }
}
