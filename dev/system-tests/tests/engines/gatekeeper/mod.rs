//! The shipped Rego in `regorus`, against the provider from the built image and a real API server.
//! `regorus` and its `external_data` stand in for Gatekeeper.

mod constraints;
pub mod deployment;
mod outages;
mod provider;
mod verdicts;
pub mod webhook;
