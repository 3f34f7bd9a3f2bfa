//! What the command line and the playground know of a cluster, and how they say what they find.
//!
//! ```text
//! sources -> snapshot -> analysis -> report -> output
//! ```
//!
//! This crate holds the [`snapshot`] and the [`report`]. It does no I/O, so a browser can use it.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

pub mod audit_event;
pub mod authorizer;
pub mod catalog;
mod cluster;
pub mod fix;
pub mod installation;
pub mod kinds;
pub mod manifest;
pub mod operator_source;
pub mod rbac;
pub mod recorder;
pub mod report;
pub mod selector;
pub mod snapshot;
pub mod words;
pub mod write;

pub use cluster::Manifests;
