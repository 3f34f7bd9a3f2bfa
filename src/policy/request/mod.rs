//! What the rules read of an AdmissionRequest.

pub(crate) mod repair;
mod skim;
pub(crate) mod wire;

use serde::Deserialize;

pub use self::wire::MalformedRequest;
use crate::{
    cluster::{Access, User},
    json::or_default,
    object::{Metadata, references_differ, stored::Stored},
};

/// The user names of the garbage collector and the namespace controller, which delete objects that nobody named.
/// Both have the last one without `--use-service-account-credentials`.
pub const COLLECTORS: [&str; 3] = [
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:kube-controller-manager",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operation {
    /// A new object, or a POST to a subresource.
    #[default]
    Create,
    /// A PUT or a PATCH.
    Update,
    /// A DELETE, or one object of a DELETE of a collection.
    Delete,
    /// An exec, attach, port-forward or proxy request.
    Connect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Propagation {
    Orphan,
    Background,
    Foreground,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Resource {
    /// Empty for the core group.
    #[serde(default, deserialize_with = "or_default")]
    pub group: String,
    #[serde(default, deserialize_with = "or_default")]
    pub version: String,
    pub resource: String,
}

impl Resource {
    /// Whether this is `resource` in `group`, in any version.
    pub fn is(&self, group: &str, resource: &str) -> bool {
        self.group == group && self.resource == resource
    }
}

/// What the rules read of one object.
#[derive(Debug, Clone, Default)]
pub struct ObjectState {
    pub metadata: Metadata,
    /// The metadata of each claim template, if the object is a StatefulSet.
    pub claim_templates: Vec<Metadata>,
}

/// What the rules read of an AdmissionRequest. Absent strings are empty.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub operation: Operation,
    pub user: User,
    pub kind: String,
    pub resource: Resource,
    pub subresource: String,
    /// The request's namespace. A request about a Namespace carries that namespace.
    pub namespace: String,
    pub name: String,
    /// The object as it is to be stored. Empty unless this is a create or an update.
    pub new: ObjectState,
    /// The stored object. Empty unless this is an update or a delete.
    pub old: ObjectState,
    /// Set if this is a delete whose options name one. Otherwise the object's finalizers and kind decide.
    pub propagation: Option<Propagation>,
    /// Whether this is one object of a delete of a whole collection.
    pub is_of_collection: bool,
    /// The stored object with its label. Empty unless this is a delete.
    pub deleted: Stored,
}

impl Request {
    /// Whether this is a delete by the garbage collector or the namespace controller.
    pub(crate) fn is_by_collector(&self) -> bool {
        self.operation == Operation::Delete && COLLECTORS.contains(&self.user.name.as_str())
    }

    /// Whether this is a delete for which nobody named the object.
    pub(crate) fn is_unnamed_deletion(&self) -> bool {
        self.is_by_collector() || self.is_of_collection
    }

    /// As in the API server: the options decide, then the object's finalizers, then its kind.
    pub(crate) fn effective_propagation(&self) -> Propagation {
        let has = |name: &str| self.deleted.metadata.finalizers.iter().any(|it| it == name);
        let orphans_by_default =
            self.resource.is("batch", "jobs") || self.resource.is("", "replicationcontrollers");
        match self.propagation {
            Some(chosen) => chosen,
            None if has("foregroundDeletion") => Propagation::Foreground,
            None if has("orphan") || orphans_by_default => Propagation::Orphan,
            None => Propagation::Background,
        }
    }

    pub(crate) fn is_about_namespace(&self) -> bool {
        self.resource.is("", "namespaces")
    }

    /// The question whether someone may do `verb` to the request's own object.
    pub(crate) fn access(&self, verb: &str, subresource: &str) -> Access {
        Access {
            verb: verb.into(),
            group: self.resource.group.clone(),
            version: self.resource.version.clone(),
            resource: self.resource.resource.clone(),
            subresource: subresource.into(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }

    pub(crate) fn changes_references(&self) -> bool {
        references_differ(&self.old.metadata.owner_references, &self.new.metadata.owner_references)
    }

    pub(crate) fn removes_finalizer(&self, finalizer: &str) -> bool {
        let has = |object: &ObjectState| object.metadata.finalizers.iter().any(|f| f == finalizer);
        has(&self.old) && !has(&self.new)
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.namespace.is_empty() || self.is_about_namespace()
    }
}
