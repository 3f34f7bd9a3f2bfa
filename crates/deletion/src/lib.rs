//! What Kubernetes does when an object is deleted, and what can stop it. There is no I/O.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

pub mod audit;
mod conditions;
mod finalizers;
mod forecast;
mod grace;
mod guard;
pub mod impact;
mod kept;
mod kubectl;
mod marks;
mod outages;
pub mod safekeeping;
mod steps;
mod webhooks;

pub use kubectl::ClusterFlags;
