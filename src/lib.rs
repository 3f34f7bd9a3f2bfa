//! An admission policy that guards owner references and finalizers.
//!
//! ```text
//! request -> rules -> findings -> decision -> response
//!              |
//!           Cluster
//! ```
//!
//! The rules do no I/O. A front end parses a [`Request`], hands in a [`Cluster`], awaits
//! [`evaluate`], and puts the [`Decision`] into words with [`Response::new`].
#![cfg_attr(
    not(test),
    deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)
)]

// Each module imports only from those above it.
mod json;

mod text;

mod registry;

pub mod cluster;

pub mod request;

pub mod settings;

pub mod kinds;

pub mod finding;

/// The phrases that the rules share, and text that is safe to print.
pub mod words {
    mod advice;
    mod cures;
    mod wording;

    pub(crate) use self::{
        advice::NoAdvice,
        cures::{not_served, rbac_rule},
        wording::{Style, Wording},
    };
    pub use self::{
        advice::{Advice, FailedCall},
        cures::role,
    };
    pub use crate::{
        response::describe,
        text::{is_unprintable, printable, quoted, yaml_scalar},
    };
}

mod rules;

pub mod decision;

pub mod response;

pub mod kubewarden;

pub use cluster::{Cluster, MAX_LOOKUPS, MAX_REVIEWS};
pub use decision::{Decision, evaluate};
#[doc(hidden)]
pub use request::pod as claims;
pub use request::{Request, object};
pub use response::Response;
#[doc(hidden)]
pub use rules::garbage_collector;
pub use settings::Settings;
