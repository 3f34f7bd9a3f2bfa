//! What Kubernetes does when an object is deleted, and what can stop it. `audit` and `impact` share this.

pub mod finalizers;
pub mod graph;
pub mod kubectl;
pub mod outages;
pub mod steps;
mod webhooks;

pub use self::webhooks::Operation;
