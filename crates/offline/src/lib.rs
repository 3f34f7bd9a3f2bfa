//! Answers the policy's questions from manifests alone. There is no I/O, so a browser can use it.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

pub mod catalog;
pub mod check;
pub mod fix;
pub mod manifest;
pub mod rbac;
pub mod recorder;
pub mod write;

mod cluster;

pub use cluster::Manifests;
