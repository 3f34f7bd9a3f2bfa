//! What the first six rules read of an AdmissionRequest.

use crate::{
    cluster::User,
    object::Metadata,
    policy::{self, request::ObjectState},
};
pub use crate::{
    object::{self, pod},
    policy::request::{MalformedRequest, Operation, Resource},
};

/// What the rules read of one object.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    /// The object's metadata.
    pub metadata: Metadata,
    /// The metadata of each claim template, if the object is a StatefulSet.
    pub claim_templates: Vec<Metadata>,
}

/// The first fields of [`policy::Request`], which describes them. `old` is empty unless this is an update.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Request {
    pub operation: Operation,
    pub user: User,
    pub kind: String,
    pub resource: Resource,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub new: Snapshot,
    pub old: Snapshot,
}

impl Request {
    /// Reads an AdmissionRequest.
    pub fn from_json(json: &str) -> Result<Self, MalformedRequest> {
        policy::Request::from_json(json).map(Self::from)
    }

    /// Whether the object lives outside any namespace.
    pub fn is_cluster_scoped(&self) -> bool {
        policy::Request::from(self).is_cluster_scoped()
    }
}

impl From<policy::Request> for Request {
    fn from(request: policy::Request) -> Self {
        let snapshot =
            |ObjectState { metadata, claim_templates, .. }| Snapshot { metadata, claim_templates };
        let policy::Request {
            operation, user, kind, resource, subresource, namespace, name, ..
        } = request;
        let old = if operation == Operation::Update { request.old } else { ObjectState::default() };
        let (new, old) = (snapshot(request.new), snapshot(old));
        Self { operation, user, kind, resource, subresource, namespace, name, new, old }
    }
}

// The fields that a later rule adds are left empty.
#[allow(clippy::needless_update)]
impl From<&Request> for policy::Request {
    fn from(request: &Request) -> Self {
        let state = |Snapshot { metadata, claim_templates }| ObjectState {
            metadata,
            claim_templates,
            ..ObjectState::default()
        };
        let Request { operation, user, kind, resource, subresource, namespace, name, new, old } =
            request.clone();
        let (new, old, empty) = (state(new), state(old), Self::new(operation, resource));
        Self { user, kind, subresource, namespace, name, new, old, ..empty }
    }
}
