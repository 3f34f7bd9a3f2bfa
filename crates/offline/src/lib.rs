//! Answers the policy's questions from manifests alone. There is no I/O, so a browser can use it.
//!
//! This crate is the released API, and never changes. The work is done by the crates behind it.

pub mod check;

pub use ownerrefs_model::{Manifests, catalog, fix, recorder};

/// Reads manifests as people have them, and as kubectl reads them.
pub mod manifest {
    pub use ownerrefs_model::manifest::{
        Document, Error, Location, MAX_ALIAS_BYTES, MAX_BYTES, MAX_DEPTH, MAX_NODES, Source,
        read_objects, read_single, to_yaml,
    };
}

/// Kubernetes' RBAC authorizer, over roles and bindings from manifests.
pub mod rbac {
    pub use ownerrefs_model::rbac::{Binding, GROUP, Key, PolicyRule, Rbac, Role};
}

/// The AdmissionRequest that the API server would make of a write.
pub mod write {
    pub use ownerrefs_model::write::{Write, requester};
}
