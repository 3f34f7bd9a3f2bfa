//! The shipped Rego and the provider, against a real API server.

mod outages;
mod provider;
mod verdicts;
