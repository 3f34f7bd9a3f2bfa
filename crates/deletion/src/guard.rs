//! What the deletion guard protects. An object counts as protected only if the guard's own policy and bindings show it.

use std::collections::HashSet;

use owner_references_policy::object::Metadata;
use owner_references_policy::policy::{
    Rule, Settings,
    protection::{Candidate, LABEL, Protection},
    settings::{Mode, NamedKind},
};
use ownerrefs_model::{
    kinds::names::{ADMISSION_POLICY, CRD},
    snapshot::{
        Details, Graph, Object,
        admission::{Binding, GUARD, Policy},
    },
};
use regex::RegexSet;

use crate::{conditions, webhooks::*};

pub struct Guard<'a> {
    graph: &'a Graph<'a>,
    installed: Option<Installed<'a>>,
    /// The settings that the user asks to try.
    given: Option<&'a Settings>,
    /// The namespace, kind and name of each object that a Namespace's condition reports as refused.
    refused: HashSet<(&'a str, &'a str, &'a str)>,
    pub notes: Vec<String>,
}

/// The guard's policy, with the settings that its variables hold.
struct Installed<'a> {
    policy: &'a Policy,
    /// Only the bindings that refuse.
    bindings: Vec<&'a Binding>,
    disposable_owners: Vec<NamedKind>,
    exempt_namespaces: RegexSet,
    exempts_requesters: bool,
}

impl<'a> Guard<'a> {
    /// No guard at all.
    pub fn absent(graph: &'a Graph<'a>) -> Self {
        Self { graph, installed: None, given: None, refused: HashSet::new(), notes: Vec::new() }
    }

    pub fn find(graph: &'a Graph<'a>, given: Option<&'a Settings>) -> Self {
        Self::without(graph, given, |_| false)
    }

    /// The guard that is left once some objects are deleted.
    pub fn without(
        graph: &'a Graph<'a>,
        given: Option<&'a Settings>,
        is_deleted: impl Fn(usize) -> bool,
    ) -> Self {
        let (mut policy, mut bindings, mut refused) = (None, Vec::new(), HashSet::new());
        for (_, object) in graph.all().filter(|it| !is_deleted(it.0)) {
            match &object.details {
                Details::GuardPolicy(spec) => policy = Some(&**spec),
                Details::GuardBinding(spec) if spec.validation_actions.contains(&"Deny".into()) => {
                    bindings.push(&**spec)
                }
                // A condition can be older than the guard's removal, so it counts only where policies were not read.
                Details::Namespace(namespace) if !graph.coverage.has(ADMISSION_POLICY, "") => {
                    let reported = conditions::protected(namespace).into_iter();
                    refused
                        .extend(reported.map(|(kind, name)| (&*object.metadata.name, kind, name)));
                }
                _ => {}
            }
        }
        let installed = policy.and_then(|policy| Installed::read(policy, bindings));
        let notes = Vec::from_iter((policy.is_some() && installed.is_none()).then(|| {
            format!("the policy {GUARD} is not as the chart writes it, so nothing is taken to be protected")
        }));
        Self { graph, installed, given, refused, notes }
    }

    /// The bindings that refuse, if the policy is installed.
    pub fn bindings(&self) -> &[&'a Binding] {
        self.installed.as_ref().map_or(&[], |it| &it.bindings)
    }

    /// Whether the guard judges the object's deletion at all.
    pub fn covers(&self, object: &Object) -> bool {
        self.verdicts(object, &object.metadata).next().is_some()
    }

    /// Whether a Namespace's condition says that the guard refused the object. That is no proof for the next attempt.
    pub fn is_reported(&self, object: &Object) -> bool {
        !object.is_terminating()
            && self.refused.contains(&(&object.namespace, &object.kind, &object.metadata.name))
    }

    /// [`Self::protects`], whichever owner goes last. The garbage collector drops the references to the other owners,
    /// so the object may end up with a disposable owner alone.
    pub fn surely_keeps(&self, object: &Object) -> bool {
        let mut references = object.references().iter();
        self.protects(object)
            && references.all(|last| {
                let (name, owner_references) = (object.metadata.name.clone(), vec![last.clone()]);
                self.verdicts(object, &Metadata { name, owner_references, ..Metadata::default() })
                    .any(|it| it != Protection::Free)
            })
    }

    /// Whether the garbage collector and the namespace controller are refused the object.
    pub fn protects(&self, object: &Object) -> bool {
        self.protection(object) != Protection::Free
    }

    /// Whether even a DELETE that names the object is refused, whoever sends it.
    pub fn refuses(&self, object: &Object) -> bool {
        let exempts_nobody =
            |it: &Settings| it.exempt.users.is_empty() && it.exempt.groups.is_empty();
        let is_locked =
            |protection: Option<Protection>| protection.is_some_and(Protection::is_locked);
        let installed = self.installed.as_ref().filter(|it| !it.exempts_requesters);
        is_locked(installed.and_then(|it| it.verdict(object, &object.metadata, self.graph)))
            || (self.given.is_some_and(exempts_nobody)
                && is_locked(self.assumed(object, &object.metadata)))
    }

    pub fn protection(&self, object: &Object) -> Protection {
        let mut verdicts = self.verdicts(object, &object.metadata);
        verdicts.find(|it| *it != Protection::Free).unwrap_or(Protection::Free)
    }

    /// What the installed and the assumed guard make of the object, if it has this `metadata`.
    fn verdicts(&self, object: &Object, metadata: &Metadata) -> impl Iterator<Item = Protection> {
        let installed =
            self.installed.as_ref().and_then(|it| it.verdict(object, metadata, self.graph));
        installed.into_iter().chain(self.assumed(object, metadata))
    }

    /// The protection under the given settings.
    fn assumed(&self, object: &Object, metadata: &Metadata) -> Option<Protection> {
        let given = self.given?;
        let denies = |rule| given.mode(rule) == Mode::Deny;
        if given.exempt.covers_namespace(object.request_namespace()) {
            return None;
        } else if object.is(CRD) && denies(Rule::CrdDeletion) {
            return Some(of_definition(object));
        }
        let namespace_label = self.graph.namespace_of(object).and_then(|it| label(&self.graph[it]));
        denies(Rule::CascadingDeletion)
            .then(|| given.protection(&candidate(object, metadata)).in_namespace(namespace_label))
    }
}

impl<'a> Installed<'a> {
    fn read(policy: &'a Policy, bindings: Vec<&'a Binding>) -> Option<Self> {
        let list = |name: &str| -> Option<Vec<String>> {
            serde_json::from_str(&policy.variables.iter().find(|it| it.name == name)?.expression)
                .ok()
        };
        let disposable_owners = list("disposableOwners")?.into_iter().map(|written| {
            let (kind, group) = written.split_once('.').unwrap_or((&written, ""));
            NamedKind { api_version: format!("{group}/v1"), kind: kind.into() }
        });
        let refuses = policy.validations.iter().any(|it| it.expression == "!variables.isRefused");
        (refuses && policy.match_conditions.is_empty()).then_some(Self {
            policy,
            bindings,
            disposable_owners: disposable_owners.collect(),
            exempt_namespaces: RegexSet::new(list("exemptNamespaces")?).ok()?,
            exempts_requesters: list("exemptUsers")?.len() + list("exemptGroups")?.len() > 0,
        })
    }

    /// `None` if the policy is not shown the object, or if the object's Namespace was not read.
    fn verdict(&self, object: &Object, metadata: &Metadata, graph: &Graph) -> Option<Protection> {
        let namespace = object.request_namespace();
        let request = Request { operation: Operation::Delete, object, graph };
        let is_shown = request.is_among(&self.policy.match_constraints)
            && self.bindings.iter().any(|it| request.is_among(&it.match_resources));
        if !is_shown || (!namespace.is_empty() && self.exempt_namespaces.is_match(namespace)) {
            return None;
        } else if object.is(CRD) {
            return Some(of_definition(object));
        }
        // The Namespace's labels can release the object, or put it outside a binding's selector.
        let namespace_label = match object.namespace.is_empty() {
            true => None,
            false => label(&graph[graph.namespace_of(object)?]),
        };
        // A binding shows the guard only an object that has the label or is of a protected kind.
        let mut settings = Settings::default();
        let (api_version, kind) = (object.api_version.to_string(), object.kind.to_string());
        settings.protected_kinds = vec![NamedKind { api_version, kind }];
        settings.disposable_owners.clone_from(&self.disposable_owners);
        Some(settings.protection(&candidate(object, metadata)).in_namespace(namespace_label))
    }
}

fn of_definition(object: &Object) -> Protection {
    match object.is_terminating() || label(object) == Some(false) {
        true => Protection::Free,
        false => Protection::Locked,
    }
}

fn candidate<'a>(object: &'a Object, metadata: &'a Metadata) -> Candidate<'a> {
    let (group, kind) = object.group_and_kind();
    Candidate { group, kind, metadata, label: label(object) }
}

pub fn label(object: &Object) -> Option<bool> {
    object.label(LABEL)?.parse().ok()
}
