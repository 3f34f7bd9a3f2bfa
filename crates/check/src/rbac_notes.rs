//! RBAC that does not count as it is written: a namespace is assumed, or a part of it is ignored.

use std::collections::HashMap;

use owner_references_policy::{
    policy::{Decision, finding::Grant},
    text::{printable, quoted},
};
use ownerrefs_model::{
    authorizer::RoleRule,
    installation::{lacks_namespace, role_name},
    manifest::{Document, Location, entries},
    rbac::{GROUP, Rbac, rejection},
    words::{counted, named},
};
use serde_json::Value;

use crate::remarks::Note;

const KINDS: [&str; 4] = ["Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"];
const ROLE: &[&str] = &["apiVersion", "kind", "metadata", "rules", "aggregationRule"];
const BINDING: &[&str] = &["apiVersion", "kind", "metadata", "roleRef", "subjects"];
const RULE: &[&str] = &["apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"];
const SUBJECT: &[&str] = &["apiGroup", "kind", "name", "namespace"];
/// How many notes of one sort are shown.
const MAX_NOTES: usize = 3;

#[derive(Default)]
pub struct RbacNotes {
    /// Where an object that names no namespace goes. `None` if the user has chosen that.
    assumed_namespace: Option<String>,
    /// By kind, namespace and name, where each object was read last, and what it grants.
    seen: HashMap<[String; 3], (Location, [Value; 3])>,
    assumed: Vec<Note>,
    ignored: Vec<Note>,
    /// Whether an entry was dropped, or an object would be rejected.
    pub has_slip: bool,
}

impl RbacNotes {
    pub fn new(assumed_namespace: Option<&str>) -> Self {
        Self { assumed_namespace: assumed_namespace.map(String::from), ..Self::default() }
    }

    pub fn add(&mut self, document: &Document) {
        let (kind, name) = (document.text("/kind"), document.text("/metadata/name"));
        let note = |problem| Note {
            location: Some(document.location.clone()),
            message: format!("{} {problem}", named(kind, name)),
        };
        if !(document.is(GROUP, kind) && KINDS.contains(&kind)) {
            return self.ignored.extend(misspelt_type(document).map(note));
        }
        self.ignored.extend(unknown_fields(document).into_iter().map(note));
        self.ignored.extend(Note::of_repeats(document));
        self.has_slip |= !document.repeats.is_empty();
        if let Some(why) = rejection(document) {
            self.has_slip = true;
            let problem = format!("grants nothing, since a cluster would reject it: {why}");
            return self.ignored.push(note(problem));
        }
        let assumed = self.assumed_namespace.as_deref();
        self.assumed.extend(assumed.and_then(|it| assumption(document, it)).map(note));

        let is_namespaced = !kind.starts_with("Cluster");
        let namespace = document.namespace_or(assumed.unwrap_or_default());
        let key = [kind, if is_namespaced { namespace } else { "" }, name].map(String::from);
        let grants = ["/rules", "/roleRef", "/subjects"].map(|field| document.at(field).clone());
        let earlier = self.seen.insert(key, (document.location.clone(), grants.clone()));
        if let Some((place, _)) = earlier.filter(|(_, it)| *it != grants && !name.is_empty()) {
            let is_same_file = place.file == document.location.file;
            let place =
                if is_same_file { format!("line {}", place.line) } else { place.to_string() };
            self.ignored.push(note(format!("replaces the one of the same name at {place}")));
        }
    }

    /// Whether a verdict may rest on a namespace that nobody has stated.
    pub fn assumes_namespace(&self) -> bool {
        !self.assumed.is_empty()
    }

    /// `rbac` holds all the documents that were added.
    pub fn notes(&self, rbac: &Rbac) -> Vec<Note> {
        let dangling = rbac.bindings.values().filter(|it| !rbac.roles.contains_key(&it.role));
        let dangling = dangling.filter(|binding| binding.location.is_some()).map(|binding| {
            let mut role = role_name(&binding.role);
            if !binding.role.0.is_empty() {
                role += &format!(" in {}", quoted(&binding.role.0, 63));
            }
            let message = format!("this binding grants nothing, since there is no {role}");
            Note { location: binding.location.clone(), message }
        });
        [&self.assumed, &self.ignored, &dangling.collect()].map(|it| first_few(it)).concat()
    }
}

/// Why each given rule that would grant a missing permission does not apply.
pub fn near_rules(rbac: &Rbac, decision: &Decision) -> Vec<Note> {
    let place = |namespace: &str| match namespace {
        "" => "cluster-wide".into(),
        _ => format!("in namespace {}", quoted(namespace, 63)),
    };
    let (grants, mut notes) = (decision.findings.iter().filter_map(|it| it.1.grant()), Vec::new());
    for Grant { user, access, .. } in grants.take(MAX_NOTES) {
        let given = rbac.roles.iter().filter_map(|(key, role)| {
            let rule = role.rules.iter().find(|it| it.allows(access))?;
            Some((key, RoleRule { key, role, rule }.location()?))
        });
        notes.extend(given.take(MAX_NOTES).map(|(key, location)| {
            let binding =
                rbac.bindings.iter().find(|(_, it)| it.role == *key && it.users.contains(user));
            let scope = binding.map_or(&key.0, |((namespace, _), _)| namespace);
            let why = if scope.is_empty() || *scope == access.namespace {
                format!("no binding gives the role to {}", printable(user, 253))
            } else {
                let [granted, needed] = [scope, &access.namespace].map(|it| place(it));
                format!("it applies only {granted}, and the permission is needed {needed}")
            };
            let message = format!("{} has the missing rule, but {why}", role_name(key));
            Note { location: Some(location), message }
        }));
    }
    first_few(&notes)
}

fn first_few(notes: &[Note]) -> Vec<Note> {
    let mut shown: Vec<_> = notes.iter().take(MAX_NOTES).cloned().collect();
    if let Some(last) = shown.last_mut().filter(|_| notes.len() > MAX_NOTES) {
        last.message += &format!(" (and {} like this)", counted(notes.len() - MAX_NOTES, "other"));
    }
    shown
}

/// In a RoleBinding, Kubernetes itself gives a subject the binding's namespace.
fn assumption(document: &Document, namespace: &str) -> Option<String> {
    let what = match document.text("/kind") {
        "ClusterRoleBinding" => "has a ServiceAccount with no namespace, which",
        _ => "names no namespace, so it",
    };
    lacks_namespace(document).then(|| format!("{what} is taken to be in {}", quoted(namespace, 63)))
}

/// For a document that is not RBAC, but has the group or the fields of a role or a binding.
fn misspelt_type(document: &Document) -> Option<String> {
    let kind = document.text("/kind");
    let has_fields = document.value.get("roleRef").is_some()
        || entries(document.at("/rules")).any(|rule| rule.get("verbs").is_some());
    match nearest(kind, &KINDS) {
        Some(meant) if meant == kind && has_fields => {
            Some(format!("is ignored, since its apiVersion is not {GROUP}/v1"))
        }
        Some(meant) if meant != kind && (has_fields || document.is(GROUP, kind)) => {
            Some(format!("is ignored: did you mean the kind {meant}?"))
        }
        _ => document.is(GROUP, kind).then(|| "is ignored, since RBAC has no such kind".into()),
    }
}

fn unknown_fields(document: &Document) -> Vec<String> {
    let is_binding = document.text("/kind").ends_with("Binding");
    let (fields, list, entry_fields) =
        if is_binding { (BINDING, "subjects", SUBJECT) } else { (ROLE, "rules", RULE) };
    let in_list = entries(&document.value[list]).enumerate();
    let in_list = in_list.map(|(index, entry)| (format!("{list}[{index}]."), entry, entry_fields));
    let mut problems = Vec::new();
    for (path, map, known) in [(String::new(), &document.value, fields)].into_iter().chain(in_list)
    {
        for key in keys(map).filter(|key| !known.contains(key)) {
            let hint = nearest(key, known).map(|it| format!(": did you mean {it}?"));
            let (key, hint) = (printable(key, 63), hint.unwrap_or_default());
            problems.push(format!("has the field {path}{key}, which is ignored{hint}"));
        }
    }
    let mut metadata = keys(&document.value["metadata"]);
    let misspelt =
        metadata.find(|key| *key != "namespace" && nearest(key, &["namespace"]).is_some());
    problems.extend(misspelt.map(|key| {
        let key = printable(key, 63);
        format!("has the field metadata.{key}, which is ignored: did you mean namespace?")
    }));
    problems
}

fn keys(map: &Value) -> impl Iterator<Item = &str> {
    map.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

/// The one of `names` that `written` is, but for its case and two slips.
fn nearest(written: &str, names: &[&'static str]) -> Option<&'static str> {
    let similar = names.iter().filter(|name| name.len().abs_diff(written.len()) <= 2);
    let slips = |name: &str| strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase());
    similar.copied().filter(|name| slips(name) <= 2).min_by_key(|name| slips(name))
}
