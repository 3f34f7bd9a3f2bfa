//! What an analysis knows of a cluster, or of a dump of one.

// Each module imports only from the modules above it.
mod links;

pub mod admission;

pub mod details;

mod object;

mod coverage;

mod store;

pub mod cloud;
pub mod collector;
pub mod inventory;
mod scope;

pub mod annotations;

mod graph;
mod reading;

mod files;

pub use self::{
    collector::{Dependent, Fault, Miss, Standing},
    coverage::{Coverage, Gap, Unread},
    details::{Condition, Details},
    files::Dump,
    graph::Graph,
    inventory::Pruner,
    links::Link,
    object::{Object, ObjectName, Texts},
    scope::Scope,
    store::Snapshot,
};
