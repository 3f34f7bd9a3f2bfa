//! The rules `cascadingDeletion` and `crdDeletion`, where a cluster enforces them.

use std::collections::HashSet;

use owner_references_policy::policy::{
    Request, Rule, Settings,
    protection::{COLLECTORS, Candidate, LABEL},
    request::{Operation, Resource},
    settings::Mode,
};
use ownerrefs_model::{
    kinds::names::{CRD, NAMESPACE, PV},
    snapshot::{Graph, Object, annotations::GUARD, details::Details},
};
use serde_json::Value;

use crate::conditions;

/// The groups of each engine's policies. On any other object, the annotation enforces nothing.
const ENGINES: [&str; 3] =
    ["admissionregistration.k8s.io", "constraints.gatekeeper.sh", "policies.kubewarden.io"];

#[derive(Default)]
pub struct Guard {
    /// Settings, and the only namespaces in which they refuse, unless that is all.
    policies: Vec<(Settings, HashSet<String>)>,
    pub notes: Vec<String>,
}

impl Guard {
    /// By the `given` settings, the chart's annotations, and the refusals that Namespaces report.
    pub fn find(graph: &Graph, given: &Settings) -> Self {
        let (mut guard, mut refusing) = (Self::default(), HashSet::new());
        for object in graph.objects {
            if let Some(json) =
                object.annotation(GUARD).filter(|_| ENGINES.contains(&object.group()))
            {
                match read(json) {
                    Some(policy) => guard.policies.push(policy),
                    None => guard.notes.push(format!(
                        "the annotation {GUARD} of {} cannot be read, so pass its settings with --settings",
                        object.name()
                    )),
                }
            } else if matches!(&object.details, Details::Namespace(it) if !conditions::protected(it).is_empty())
            {
                refusing.insert(object.metadata.name.clone());
            }
        }
        guard.policies.push((given.clone(), HashSet::new()));
        guard.policies.retain(|(it, _)| {
            [Rule::CascadingDeletion, Rule::CrdDeletion]
                .iter()
                .any(|&rule| it.mode(rule) == Mode::Deny)
        });
        if guard.policies.is_empty() && !refusing.is_empty() {
            let defaults =
                Settings::from_json(r#"{"cascadingDeletion": "deny"}"#).unwrap_or_default();
            guard.policies.push((defaults, refusing));
        }
        guard
    }

    /// Whether the garbage collector and the namespace controller are refused the object.
    pub fn protects(&self, object: &Object) -> bool {
        self.denying(Rule::CascadingDeletion, object).any(|settings| {
            let (group, kind) = object.group_and_kind();
            let is_bound = object.links.iter().any(|link| link.kind == PV);
            settings.protects(&Candidate {
                group,
                kind,
                metadata: &object.metadata,
                label: label(object),
                is_bound,
            })
        })
    }

    /// Whether even a DELETE that names the object is refused.
    pub fn refuses(&self, object: &Object) -> bool {
        let rule = match object.group_and_kind() {
            CRD if label(object) != Some(false) => Rule::CrdDeletion,
            NAMESPACE if label(object) == Some(true) => Rule::CascadingDeletion,
            _ => return false,
        };
        !object.is_terminating() && self.denying(rule, object).next().is_some()
    }

    fn denying(&self, rule: Rule, object: &Object) -> impl Iterator<Item = &Settings> {
        let namespace =
            if object.is(NAMESPACE) { &*object.metadata.name } else { &object.namespace };
        let applies = move |(settings, enforced): &&(Settings, HashSet<String>)| {
            let mut request = Request::new(Operation::Delete, Resource::default());
            (request.namespace, request.user.name) = (namespace.into(), COLLECTORS[0].into());
            settings.mode(rule) == Mode::Deny
                && (enforced.is_empty() || enforced.contains(namespace))
                && !settings.exempt.matches(&request)
        };
        self.policies.iter().filter(applies).map(|(settings, _)| settings)
    }
}

fn label(object: &Object) -> Option<bool> {
    object.label(LABEL)?.parse().ok()
}

fn read(json: &str) -> Option<(Settings, HashSet<String>)> {
    let mut annotation: serde_json::Map<String, Value> = serde_json::from_str(json).ok()?;
    let enforced: Option<_> =
        serde_json::from_value(annotation.remove("enforcedNamespaces").unwrap_or_default()).ok()?;
    Some((Settings::from_value(annotation.remove("settings")?).ok()?, enforced.unwrap_or_default()))
}
