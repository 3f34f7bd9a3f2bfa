//! The provider from the built image, and the shipped Rego in `regorus`, which stands in for Gatekeeper.

pub mod constraints;
pub mod deployment;
pub mod webhook;
