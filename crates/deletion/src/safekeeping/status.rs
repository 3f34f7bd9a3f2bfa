//! Which claims are protected, and what is being kept, in the shape of `-o json`.

use std::collections::BTreeMap;

use owner_references_policy::policy::{Rule, Settings, protection::Protection, settings::Action};
use ownerrefs_model::{
    kinds::names::PVC,
    report::ObjectName,
    snapshot::{Details, Graph, Object, Scope, Snapshot, admission::Binding},
};
use serde::Serialize;

use super::{SAVED, Task, plan_for};
use crate::{
    forecast::storage::storage_of,
    guard::{Guard, label},
    kept,
};

/// The endings of the kinds that are usually deleted together with their scratch space.
const ROUTINE: [&str; 6] = ["Build", "DataVolume", "Job", "Pod", "Run", "Workflow"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// If this is false, `claims` says what installing the guard would do.
    pub in_force: bool,
    /// What each binding selects, in words.
    pub bindings: Vec<String>,
    pub claims: Vec<Claim>,
    pub kept: Vec<Kept>,
    /// For each `apiVersion` and kind that looks routine, how many guarded claims it owns.
    pub routine_owners: BTreeMap<String, usize>,
    /// Why `kept` may lack something.
    pub incomplete: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    pub object: ObjectName,
    /// `locked`, `guarded` or `unprotected`.
    pub protection: &'static str,
    pub reason: &'static str,
    /// That of the claim's volume, or `unbound`, or `unknown`.
    pub reclaim_policy: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    pub object: ObjectName,
    pub reason: &'static str,
    /// Whether nothing would be lost without the guard.
    pub is_safe: bool,
}

pub fn status(snapshot: &Snapshot, scope: &Scope) -> Status {
    let (graph, mut defaults) = (Graph::new(snapshot), Settings::default());
    defaults.set(Rule::CascadingDeletion, Action::Deny);
    let (installed, assumed) = (Guard::find(&graph, None), Guard::find(&graph, Some(&defaults)));
    let in_force = !installed.bindings().is_empty();
    let guard = if in_force { &installed } else { &assumed };
    let claims = || scope.objects(&graph).filter(|(_, it)| it.is(PVC));

    let mut routine_owners = BTreeMap::new();
    let guarded = claims().filter(|(_, it)| guard.protection(it) == Protection::Guarded);
    for owner in guarded.flat_map(|(_, it)| it.references()) {
        if ROUTINE.iter().any(|ending| owner.kind.ends_with(ending)) {
            *routine_owners.entry(format!("{} {}", owner.api_version, owner.kind)).or_default() +=
                1;
        }
    }

    let (plan, is_kept) = (plan_for(&graph, &installed, scope), kept::find(&graph, &installed));
    let tasks: BTreeMap<_, _> = plan.tasks.into_iter().map(|it| (it.0, it.1)).collect();
    let kept =
        scope.objects(&graph).filter(|it| is_kept.contains(&it.0) || it.1.label(SAVED).is_some());
    let kept = kept.map(|(index, object)| {
        let reason = match is_kept.contains(&index) {
            true if kept::is_in_terminating_namespace(&graph, object) => {
                "its Namespace is terminating"
            }
            true => "its owners are gone, or wait for it",
            false => "`ownerrefs guard keep` has saved it",
        };
        let is_safe = !is_kept.contains(&index) || (in_force && !tasks.contains_key(&index));
        Kept { object: object.name(), reason, is_safe }
    });
    let in_doubt =
        tasks.iter().filter(|it| matches!(it.1, Task::Detach) && !is_kept.contains(it.0));
    let in_doubt = in_doubt.map(|(index, _)| format!("the owners of {}", graph.name(*index)));
    Status {
        in_force,
        bindings: installed.bindings().iter().map(|it| in_words(it)).collect(),
        claims: claims().map(|(index, object)| claim(&graph, guard, index, object)).collect(),
        kept: kept.collect(),
        routine_owners,
        incomplete: [plan.unread, in_doubt.collect(), installed.notes.clone()].concat(),
    }
}

fn claim(graph: &Graph, guard: &Guard, index: usize, object: &Object) -> Claim {
    let namespace = graph.namespace_of(object).map(|it| &graph[it]);
    let free = |reason| ("unprotected", reason);
    let (protection, reason) = match guard.protection(object) {
        Protection::Locked => ("locked", "its label is true"),
        Protection::LockedByNamespace => ("locked", "its Namespace's label is true"),
        Protection::Guarded => ("guarded", "it goes only by a DELETE that names it"),
        Protection::Free if object.is_terminating() => free("it is terminating"),
        Protection::Free if label(object) == Some(false) => free("its label is false"),
        Protection::Free if !guard.covers(object) && namespace.is_none() => {
            free("its Namespace was not read")
        }
        Protection::Free if !guard.covers(object) => free("it is exempt, or no binding selects it"),
        Protection::Free if namespace.and_then(label) == Some(false) => {
            free("its Namespace's label is false")
        }
        Protection::Free => free("it is meant to go with its owners"),
    };
    let unseen =
        if matches!(object.details, Details::PendingClaim) { "unbound" } else { "unknown" };
    let reclaim_policy = storage_of(graph, index).map_or(unseen, |(_, policy)| policy).into();
    Claim { object: object.name(), protection, reason, reclaim_policy }
}

fn in_words(Binding { match_resources: selected, .. }: &Binding) -> String {
    let [objects, namespaces] =
        [&selected.object_selector, &selected.namespace_selector].map(|selector| {
            selector.as_ref().map(|it| it.in_words().join(" and ")).unwrap_or_default()
        });
    let resources =
        Vec::from_iter(selected.resource_rules.iter().flat_map(|it| &it.resources).cloned())
            .join(", ");
    let what = if objects.is_empty() { resources } else { format!("objects with {objects}") };
    if namespaces.is_empty() {
        format!("{what}, everywhere")
    } else {
        format!("{what}, in namespaces with {namespaces}")
    }
}
