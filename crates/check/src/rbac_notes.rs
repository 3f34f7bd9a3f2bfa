//! RBAC that does not count as it is written: a namespace is assumed, or a part of it is ignored.

use std::collections::HashMap;

use owner_references_policy::{
    policy::Decision,
    text::{printable, quoted},
};
use ownerrefs_model::{
    installation::role_name,
    manifest::{Document, Location},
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
        let (seen, assumed, ignored) = Default::default();
        Self {
            assumed_namespace: assumed_namespace.map(String::from),
            seen,
            assumed,
            ignored,
            has_slip: false,
        }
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
            return self
                .ignored
                .push(note(format!("grants nothing, since a cluster would reject it: {why}")));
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
            let role = match &binding.role {
                (namespace, _) if namespace.is_empty() => role_name(&binding.role),
                (namespace, _) => {
                    format!("{} in {}", role_name(&binding.role), quoted(namespace, 63))
                }
            };
            let message = format!("this binding grants nothing, since there is no {role}");
            Note { location: binding.location.clone(), message }
        });
        [&self.assumed, &self.ignored, &dangling.collect()].map(|it| first_few(it)).concat()
    }
}

/// Why each given rule that would grant a missing permission does not apply.
pub fn near_rules(rbac: &Rbac, decision: &Decision) -> Vec<Note> {
    let mut notes = Vec::new();
    for grant in decision.findings.iter().filter_map(|(_, finding)| finding.grant()).take(MAX_NOTES)
    {
        let (user, wanted) = (printable(&grant.user, 253), &grant.access.namespace);
        let place = |namespace: &str| {
            if namespace.is_empty() {
                "cluster-wide".into()
            } else {
                format!("in namespace {}", quoted(namespace, 63))
            }
        };
        let given = rbac.roles.iter().filter_map(|(key, role)| {
            let (rule, start) =
                (role.rules.iter().find(|it| it.allows(&grant.access))?, role.location.clone()?);
            Some((key, Location { line: rule.line.unwrap_or(start.line), ..start }))
        });
        notes.extend(given.take(MAX_NOTES).map(|(key, location)| {
            let binding = rbac
                .bindings
                .iter()
                .find(|(_, it)| it.role == *key && it.users.contains(&grant.user));
            let why = match binding.map_or(&key.0, |((namespace, _), _)| namespace) {
                namespace if !namespace.is_empty() && namespace != wanted => {
                    format!(
                        "it applies only {}, and the permission is needed {}",
                        place(namespace),
                        place(wanted)
                    )
                }
                _ => format!("no binding gives the role to {user}"),
            };
            Note {
                location: Some(location),
                message: format!("{} has the missing rule, but {why}", role_name(key)),
            }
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
    let lacks_namespace = |subject: &Value| {
        subject["kind"] == "ServiceAccount"
            && subject["namespace"].as_str().is_none_or(str::is_empty)
    };
    let what = match document.text("/kind") {
        "Role" | "RoleBinding" if document.text("/metadata/namespace").is_empty() => {
            "names no namespace, so it"
        }
        "ClusterRoleBinding" if entries(document, "subjects").any(lacks_namespace) => {
            "has a ServiceAccount with no namespace, which"
        }
        _ => return None,
    };
    Some(format!("{what} is taken to be in {}", quoted(namespace, 63)))
}

/// For a document that is not RBAC, but has the group or the fields of a role or a binding.
fn misspelt_type(document: &Document) -> Option<String> {
    let kind = document.text("/kind");
    let has_fields = document.value.get("roleRef").is_some()
        || entries(document, "rules").any(|rule| rule.get("verbs").is_some());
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
    let in_list = entries(document, list).enumerate();
    let in_list = in_list.map(|(index, entry)| (format!("{list}[{index}]."), entry, entry_fields));
    let mut problems = Vec::new();
    for (path, map, known) in [(String::new(), &document.value, fields)].into_iter().chain(in_list)
    {
        for key in keys(map).filter(|key| !known.contains(key)) {
            let hint = nearest(key, known).map(|it| format!(": did you mean {it}?"));
            let key = printable(key, 63);
            problems.push(format!(
                "has the field {path}{key}, which is ignored{}",
                hint.unwrap_or_default()
            ));
        }
    }
    let mut metadata = keys(&document.value["metadata"]);
    let misspelt =
        metadata.find(|key| *key != "namespace" && nearest(key, &["namespace"]).is_some());
    problems.extend(misspelt.map(|key| {
        format!(
            "has the field metadata.{}, which is ignored: did you mean namespace?",
            printable(key, 63)
        )
    }));
    problems
}

fn keys(map: &Value) -> impl Iterator<Item = &str> {
    map.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

fn entries<'a>(document: &'a Document, list: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    document.value[list].as_array().into_iter().flatten()
}

/// The one of `names` that `written` is, but for its case and two slips.
fn nearest(written: &str, names: &[&'static str]) -> Option<&'static str> {
    let similar = names.iter().filter(|name| name.len().abs_diff(written.len()) <= 2);
    let slips = |name: &str| strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase());
    similar.copied().filter(|name| slips(name) <= 2).min_by_key(|name| slips(name))
}
