//! What the tests and the benchmark of the built module share.

pub mod authorizer;
pub mod budgets;
pub mod bystanders;
pub mod chart;
pub mod gatekeeper;
pub mod hosts;
pub mod installation;
pub mod requests;

use std::{sync::LazyLock, time::Duration};

use devhost::module::{self, Module};

/// Long enough for any machine: no test measures time.
pub const PATIENT: Duration = Duration::from_secs(120);

/// The built `annotated-policy.wasm`.
pub static MODULE: LazyLock<Module> = LazyLock::new(|| {
    module::load(&testkit::process::fresh_module("annotated-policy.wasm"), PATIENT).unwrap()
});
