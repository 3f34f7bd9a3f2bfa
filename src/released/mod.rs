//! The items of the first releases, at the paths that they had. A program may build them by literal
//! and match them without a wildcard, so they cannot grow. Each converts to its twin in
//! [`policy`](crate::policy), which does the work. Nothing else in this crate uses them, so the
//! linker leaves them out of the Wasm module.

pub mod decision;
pub mod finding;
pub mod request;
pub mod response;
pub mod settings;

/// The phrases that the rules share, and text that is safe to print.
pub mod words {
    pub use super::response::describe;
    pub use crate::{
        policy::words::{Advice, FailedCall, role},
        text::{is_unprintable, printable, quoted, yaml_scalar},
    };
}

pub use self::{
    decision::{Decision, evaluate},
    request::Request,
    response::Response,
    settings::Settings,
};
