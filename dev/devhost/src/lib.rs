//! A stand-in for `kwctl` and Kubewarden's policy server, for tests.
//!
//! It runs a module on the same crates as they do, and keeps their limits: a fresh instance for
//! each call, `contextAwareResources`, field masks, a 5 s cache whose lock is held across a call, a
//! 2 MB review, monitor mode, the evaluation timeout, and the same error texts.

pub mod live;
pub mod masks;
pub mod meter;
pub mod module;
pub mod server;
mod watches;

pub use policy_host::{admission, calls, metadata, replay};
