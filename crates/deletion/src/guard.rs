//! What the deletion guard protects. An object counts as protected only if the guard's own policy and bindings show it.

use std::collections::HashSet;

use owner_references_policy::policy::{
    Rule, Settings,
    protection::{Candidate, LABEL, Protection},
    settings::{Mode, NamedKind},
};
use ownerrefs_model::{
    kinds::names::{CRD, NAMESPACE},
    snapshot::{
        Graph, Object,
        admission::{Binding, GUARD, Policy},
        details::Details,
    },
};
use regex::RegexSet;

use crate::{conditions, webhooks::selects_deletion};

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

    pub fn find(graph: &'a Graph<'a>, given: &'a Settings) -> Self {
        let (mut policy, mut bindings, mut refused) = (None, Vec::new(), HashSet::new());
        for object in graph.objects {
            match &object.details {
                Details::GuardPolicy(spec) => policy = Some(&**spec),
                Details::GuardBinding(spec)
                    if spec.validation_actions.iter().any(|it| it == "Deny") =>
                {
                    bindings.push(&**spec)
                }
                Details::Namespace(namespace) => {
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
        Self { graph, installed, given: Some(given), refused, notes }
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
        is_locked(installed.and_then(|it| it.protection(object, self.graph)))
            || (self.given.is_some_and(exempts_nobody) && is_locked(self.assumed(object)))
    }

    pub fn protection(&self, object: &Object) -> Protection {
        let is_reported = || {
            !object.is_terminating()
                && self.refused.contains(&(&object.namespace, &object.kind, &object.metadata.name))
        };
        let installed = self.installed.as_ref().and_then(|it| it.protection(object, self.graph));
        // A condition can be older than a label, so it counts only where the policy itself was not read.
        let reported = || {
            (self.installed.is_none() && is_reported())
                .then(|| as_protected_kind(object, Vec::new()))
        };
        let mut known = [installed, self.assumed(object), reported()].into_iter().flatten();
        known.find(|it| *it != Protection::Free).unwrap_or(Protection::Free)
    }

    /// The protection under the given settings.
    fn assumed(&self, object: &Object) -> Option<Protection> {
        let given = self.given?;
        let denies = |rule| given.mode(rule) == Mode::Deny;
        if given.exempt.covers_namespace(namespace_name(object)) {
            return None;
        } else if object.is(CRD) && denies(Rule::CrdDeletion) {
            return Some(of_definition(object));
        }
        let namespace_label =
            self.graph.namespace_of(object).and_then(|it| label(&self.graph.objects[it]));
        denies(Rule::CascadingDeletion)
            .then(|| given.protection(&candidate(object)).in_namespace(namespace_label))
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
    fn protection(&self, object: &Object, graph: &Graph) -> Option<Protection> {
        let namespace = namespace_name(object);
        let is_shown = selects_deletion(&self.policy.match_constraints, object, graph)
            && self.bindings.iter().any(|it| selects_deletion(&it.match_resources, object, graph));
        if !is_shown || (!namespace.is_empty() && self.exempt_namespaces.is_match(namespace)) {
            return None;
        } else if object.is(CRD) {
            return Some(of_definition(object));
        }
        // The Namespace's labels can release the object, or put it outside a binding's selector.
        let namespace_label = match object.namespace.is_empty() {
            true => None,
            false => label(&graph.objects[graph.namespace_of(object)?]),
        };
        Some(
            as_protected_kind(object, self.disposable_owners.clone()).in_namespace(namespace_label),
        )
    }
}

/// A binding shows the guard only an object that has the label or is of a protected kind.
fn as_protected_kind(object: &Object, disposable_owners: Vec<NamedKind>) -> Protection {
    let mut settings = Settings::default();
    let kind =
        NamedKind { api_version: object.api_version.to_string(), kind: object.kind.to_string() };
    (settings.protected_kinds, settings.disposable_owners) = (vec![kind], disposable_owners);
    settings.protection(&candidate(object))
}

fn of_definition(object: &Object) -> Protection {
    match object.is_terminating() || label(object) == Some(false) {
        true => Protection::Free,
        false => Protection::Locked,
    }
}

fn candidate(object: &Object) -> Candidate<'_> {
    let (group, kind) = object.group_and_kind();
    Candidate { group, kind, metadata: &object.metadata, label: label(object) }
}

/// A request about a Namespace carries that namespace.
fn namespace_name(object: &Object) -> &str {
    if object.is(NAMESPACE) { &object.metadata.name } else { &object.namespace }
}

fn label(object: &Object) -> Option<bool> {
    object.label(LABEL)?.parse().ok()
}
