//! `ownerrefs guard`: what the guard protects, and what it takes to make a kept object safe without the guard.

mod status;

use owner_references_policy::object::OwnerReference;
use ownerrefs_model::{
    kinds::names::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING, CRD, NAMESPACE, PV, PVC},
    report::ObjectName,
    snapshot::{
        Graph, Scope, Snapshot, Standing,
        annotations::{FORMER_CLAIM, FORMER_OWNERS},
    },
};

pub use self::status::{Claim, Status, status};
use crate::{
    forecast::{
        Forecaster,
        storage::{Storage, storage_of},
    },
    guard::Guard,
    kept,
};
pub use crate::{
    kept::{SAVED, waits_for_dependents},
    kubectl::as_new_claim,
};

/// What an object needs.
pub enum Task {
    /// Its owner references have to go, once a fresh get shows that each owner is gone or waits for the object.
    Detach,
    /// An earlier run removed its references, and was stopped before it left its marks.
    Mark,
    /// The claim is in a terminating Namespace, so this volume has to outlive it.
    Retain(ObjectName),
    /// The object is in a terminating Namespace, and has no volume that could outlive it.
    Unsavable,
}

pub struct Plan {
    /// Each object with its task, and any StatefulSet that waits for the object.
    pub tasks: Vec<(usize, Task, Option<ObjectName>)>,
    /// The kinds and files that could hide a kept claim or an object of another protected kind.
    pub unread: Vec<String>,
}

pub fn plan(snapshot: &Snapshot, scope: &Scope) -> Plan {
    let graph = Graph::new(snapshot);
    plan_for(&graph, &Guard::find(&graph, None), scope)
}

fn plan_for(graph: &Graph, guard: &Guard, scope: &Scope) -> Plan {
    let tasks = scope.objects(graph).filter_map(|(index, object)| {
        let task = task(graph, guard, index)?;
        let owners = [&kept::former_owners(object), object.references()].concat();
        Some((index, task, kept::stalled_set(graph, object, &owners).map(|it| graph.name(it))))
    });
    let rules = guard.bindings().iter().flat_map(|it| &it.match_resources.resource_rules);
    // A binding that selects by the label names every kind, and the keeper may not list them all.
    let bound = Vec::from_iter(rules.filter(|it| it.resources.len() == 1));
    let gaps = graph.coverage.gaps.iter().map(|gap| &gap.kind).filter(|kind| {
        let is_bound = bound
            .iter()
            .any(|it| it.api_groups.contains(&kind.group) && it.resources[0] == kind.resource);
        [ADMISSION_POLICY, ADMISSION_POLICY_BINDING, NAMESPACE, PV, PVC]
            .contains(&kind.group_and_kind())
            || (is_bound && kind.group_and_kind() != CRD)
    });
    let files = graph.coverage.skipped.iter().map(|(file, _)| file.clone());
    Plan { tasks: tasks.collect(), unread: gaps.map(|it| it.full_name()).chain(files).collect() }
}

fn task(graph: &Graph, guard: &Guard, index: usize) -> Option<Task> {
    let object = &graph[index];
    let (references, is_marked) = (object.references(), object.label(SAVED).is_some());
    let may_let_go = |reference: &OwnerReference| match graph.standing(index, reference) {
        Standing::Exists(owner) => waits_for_dependents(&graph[owner]),
        Standing::Unresolvable => kept::is_gone(graph, index, reference),
        Standing::Gone | Standing::Unknown => true,
    };
    if guard.protects(object) && kept::is_in_terminating_namespace(graph, object) {
        let Some(storage) = Storage::of(object).filter(|_| object.is(PVC)) else {
            return Some(Task::Unsavable);
        };
        let is_retained = storage_of(graph, index).is_some_and(|(volume, policy)| {
            policy == "Retain" && graph[volume].annotation(FORMER_CLAIM).is_some()
        });
        // A claim with no volume holds no data.
        storage.volume_of(graph, index).filter(|_| !(is_retained && is_marked)).map(Task::Retain)
    } else if guard.protects(object) && !references.is_empty() && references.iter().all(may_let_go)
    {
        Some(Task::Detach)
    } else {
        (object.annotation(FORMER_OWNERS).is_some() && !is_marked && !object.is_terminating())
            .then_some(Task::Mark)
    }
}

/// The objects that the guard is not keeping yet, but that a deletion under way would take once the guard is gone.
pub fn endangered(snapshot: &Snapshot) -> Vec<ObjectName> {
    let graph = Graph::new(snapshot);
    let guard = Guard::find(&graph, None);
    let forecaster = Forecaster::new(&graph, &guard);
    let with_guard = forecaster.forecast(forecaster.begun(), usize::MAX);
    let without_guard = forecaster.unguarded(forecaster.begun());
    let objects = without_guard.deleted().filter(|it| !with_guard.is_deleted(*it));
    let is_kept = kept::find(&graph, &guard);
    let objects = objects.filter(|it| guard.protects(&graph[*it]) && !is_kept.contains(it));
    objects.map(|it| graph.name(it)).collect()
}
