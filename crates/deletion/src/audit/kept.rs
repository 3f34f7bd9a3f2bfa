//! The finding for an object that the guard keeps, with the ways to keep the object for good or let it go.

use owner_references_policy::policy::protection::LABEL;
use ownerrefs_model::{
    kinds::names::PVC,
    report::{Finding, Id, Likelihood, ObjectName},
    words::{owner_in_words, some_of},
};
use serde_json::json;

use super::{causes::Causes, saving::retain};
use crate::{
    forecast::storage::Storage,
    kept::{is_gone, is_in_terminating_namespace},
    kubectl::Command,
    steps::{Rank, Step, in_order},
};

pub fn finding(index: usize, causes: &Causes) -> Finding {
    let (graph, object) = (causes.graph, &causes.graph.objects[index]);
    let (why, mut steps) = match is_in_terminating_namespace(graph, object) {
        true => ("its Namespace is terminating".into(), vec![out_of_namespace(index, causes)]),
        false => without_owner(index, causes),
    };
    let cost = match causes.advisor.lost_with(index) {
        names if names.is_empty() => "This cannot be undone".into(),
        names => format!("This loses the data of {names}"),
    };
    let advice = format!("To let it go, delete it by name. {cost}:");
    steps.push(
        Rank::LastResort
            .step(advice, by_name(index, causes, causes.kubectl.delete(&object.name()))),
    );
    let message = format!("{} is kept by the deletion guard: {why}", object.name());
    // Files may merely leave the owner out.
    let likelihood = if graph.is_live { Likelihood::Certain } else { Likelihood::Likely };
    let finding = Finding::about(graph, index, Id::KeptByGuard, likelihood, message);
    Finding { next_steps: in_order(steps), ..finding.into_warning() }
}

/// The command `delete`, after a command that unlocks the object if it is locked.
fn by_name(index: usize, causes: &Causes, delete: Command) -> Command {
    let object = &causes.graph.objects[index];
    if !causes.advisor.forecaster.guard.protection(object).is_locked() {
        return delete;
    }
    // Once released, the object may be collected before the DELETE arrives.
    let delete = Command { after: delete.after + " --ignore-not-found", ..delete };
    causes
        .kubectl
        .on("label", &object.name(), &["--overwrite", &format!("{LABEL}=false")])
        .and(delete)
}

fn without_owner(index: usize, causes: &Causes) -> (String, Vec<Step>) {
    let (graph, kubectl, object) = (causes.graph, causes.kubectl, &causes.graph.objects[index]);
    let references = &object.metadata.owner_references;
    let is_gone = |reference| is_gone(graph, index, reference);
    let states = references.iter().map(|reference| {
        let state = match graph.named_by(reference, &object.namespace) {
            _ if !is_gone(reference) => "is being deleted, and waits for it",
            Some(_) => "has been recreated with another UID",
            None => "is gone",
        };
        format!("its owner {} {state}", owner_in_words(reference))
    });
    let keep = kubectl.remove_references(&object.name());
    let mut steps =
        vec![Rank::Cure.step("To keep it for good, remove its owner references:", keep)];
    let gone = references.iter().enumerate().filter(|(_, it)| is_gone(it));
    if let Some((place, reference)) = gone.min_by_key(|(_, it)| it.controller != Some(true)) {
        let owner = ObjectName::new(
            &reference.api_version,
            &reference.kind,
            &object.namespace,
            &reference.name,
        );
        let advice = format!(
            "To hand it to {} once that exists again, give the reference the new UID:",
            owner_in_words(reference)
        );
        steps.push(
            Rank::Instead.step(
                advice,
                kubectl.renew_reference(&object.name(), place, &reference.uid, &owner),
            ),
        );
    }
    (some_of(states), steps)
}

fn out_of_namespace(index: usize, causes: &Causes) -> Step {
    let (graph, kubectl, object) = (causes.graph, causes.kubectl, &causes.graph.objects[index]);
    let storage = Storage::of(object).filter(|_| object.is(PVC));
    let volume = storage
        .and_then(|it| Some((retain(graph, kubectl, it, index)?, it.volume_of(graph, index)?)));
    let Some((retain, volume)) = volume else {
        let advice =
            "A Namespace cannot be brought back. To create the object again elsewhere, copy it:";
        return Rank::Cure.step(advice, kubectl.copy(&object.name()));
    };
    // With the name left in `claimRef`, no other claim can take the volume.
    let reserve = kubectl
        .merge(&volume, &json!({"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}));
    let advice = "A Namespace cannot be brought back. To save the volume, set Retain, delete the claim, and reserve the \
        volume. A new claim with the same namespace and name then gets it:";
    Rank::Cure.step(
        advice,
        retain
            .and(by_name(index, causes, kubectl.on("delete", &object.name(), &["--timeout=2m"])))
            .and(reserve),
    )
}
