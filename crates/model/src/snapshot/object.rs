//! What is kept of one object.

use std::{cell::RefCell, collections::HashSet, fmt, rc::Rc};

use owner_references_policy::{
    kinds::group_of,
    object::{Metadata, OwnerReference},
    policy::garbage_collector::Dependent,
    text::{printable, quoted},
};
use serde::Serialize;
use serde_json::json;

use super::{
    details::{Condition, Details},
    links::Link,
};
use crate::{
    kinds::{
        Kinds,
        names::{NAMESPACE, PROJECT},
    },
    manifest::Location,
    selector::Labels,
};

/// Stands among the keys of [`Object::managers`] for the object as a whole.
pub(super) const WHOLE: &str = "";
pub(super) const HELM_POLICY_FIELD: &str = "f:helm.sh/resource-policy";

type Pairs = Box<[(Rc<str>, Rc<str>)]>;

#[derive(Default)]
pub struct Object {
    pub api_version: Rc<str>,
    pub kind: Rc<str>,
    /// Empty if the object is cluster-scoped, or its scope is not known.
    pub namespace: Rc<str>,
    pub metadata: Metadata,
    pub created: Option<Rc<str>>,
    pub(super) labels: Pairs,
    /// Only the annotations that bear on a deletion.
    pub(super) annotations: Pairs,
    /// The key of each finalizer and owner reference in `managedFields`, with the manager that added the entry.
    pub(super) managers: Pairs,
    /// The other objects that this object names.
    pub links: Box<[Link]>,
    /// What a workload's pods cannot start without.
    pub needs: Box<[Link]>,
    /// Empty unless the object is terminating.
    pub conditions: Box<[Condition]>,
    pub details: Details,
    /// `None` in a cluster.
    pub location: Option<Location>,
}

/// One copy of each text that many objects share.
#[derive(Default)]
pub struct Texts(RefCell<HashSet<Rc<str>>>);

impl Texts {
    pub fn shared(&self, text: &str) -> Rc<str> {
        let mut texts = self.0.borrow_mut();
        texts.get(text).cloned().unwrap_or_else(|| {
            let shared: Rc<str> = text.into();
            texts.insert(shared.clone());
            shared
        })
    }
}

impl Object {
    /// `names` are the `apiVersion`, the kind and the namespace.
    pub fn new(names: [&str; 3], metadata: Metadata, texts: &Texts) -> Self {
        let [api_version, kind, namespace] = names.map(|it| texts.shared(it));
        Self { api_version, kind, namespace, metadata, ..Self::default() }
    }

    pub fn references(&self) -> &[OwnerReference] {
        &self.metadata.owner_references
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn group_and_kind(&self) -> (&str, &str) {
        (self.group(), &self.kind)
    }

    pub fn is(&self, (group, kind): (&str, &str)) -> bool {
        *self.kind == *kind && self.group() == group
    }

    /// Where kubectl would look for the object that a manifest describes.
    pub fn namespace_in<'a>(&'a self, kinds: &Kinds, default: &'a str) -> &'a str {
        match kinds.find(self.group_and_kind()) {
            Some(served) if !served.namespaced => "",
            _ if self.namespace.is_empty() => default,
            _ => &self.namespace,
        }
    }

    /// The object's namespace, or its name if it is a Namespace, as in a request about the object.
    pub fn request_namespace(&self) -> &str {
        if self.is(NAMESPACE) { &self.metadata.name } else { &self.namespace }
    }

    /// Whether the object has the reference's group, kind and name.
    pub fn is_named_by(&self, reference: &OwnerReference) -> bool {
        self.metadata.name == reference.name
            && self.kind.eq_ignore_ascii_case(&reference.kind)
            && self.group() == group_of(&reference.api_version)
    }

    /// [`Self::is_named_by`], but for an object that is served under two names: an Event in two
    /// groups, or a Namespace as OpenShift's Project.
    pub fn could_be(&self, reference: &OwnerReference) -> bool {
        let kinds = [self.group_and_kind(), (group_of(&reference.api_version), &reference.kind)];
        self.metadata.name == reference.name
            && (self.kind.eq_ignore_ascii_case(&reference.kind) || kinds.contains(&PROJECT))
    }

    pub fn as_dependent(&self) -> Dependent<'_> {
        let Self { kind, namespace, metadata: Metadata { name, uid, .. }, .. } = self;
        Dependent { group: self.group(), kind, namespace, name, uid }
    }

    pub fn labels(&self) -> Labels {
        self.labels.iter().map(|(key, value)| (key.to_string(), Some(value.to_string()))).collect()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        value_of(&self.labels, key)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        value_of(&self.annotations, key)
    }

    pub fn manager_of_finalizer(&self, finalizer: &str) -> Option<&str> {
        value_of(&self.managers, &format!("v:\"{finalizer}\""))
    }

    pub fn manager_of_reference(&self, reference: &OwnerReference) -> Option<&str> {
        value_of(&self.managers, &format!("k:{}", json!({"uid": reference.uid})))
    }

    pub fn manager_of_helm_policy(&self) -> Option<&str> {
        value_of(&self.managers, HELM_POLICY_FIELD)
    }

    /// The field manager that gave the object its owners.
    pub fn creator(&self) -> Option<&str> {
        value_of(&self.managers, WHOLE)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.metadata.finalizers.iter().any(|has| has == finalizer)
    }

    pub fn is_finished_pod(&self) -> bool {
        match &self.details {
            Details::Pod(pod) => pod.is_finished(),
            other => matches!(other, Details::FinishedPod),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether the object is being deleted, and will take its dependents along.
    pub fn is_leaving(&self) -> bool {
        self.is_terminating() && !self.has_finalizer("orphan")
    }

    pub fn name(&self) -> ObjectName {
        ObjectName::new(&self.api_version, &self.kind, &self.namespace, &self.metadata.name)
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [api_version, kind, namespace, name] =
            [api_version, kind, namespace, name].map(String::from);
        Self { api_version, kind, namespace, name }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, namespace, name, .. } = self;
        let path = if namespace.is_empty() { name } else { &format!("{namespace}/{name}") };
        write!(f, "{} {}", printable(kind, 63), quoted(path, 320))
    }
}

fn value_of<'a>(pairs: &'a Pairs, key: &str) -> Option<&'a str> {
    pairs.iter().find(|(has, _)| **has == *key).map(|(_, value)| &**value)
}
