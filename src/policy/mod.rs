//! The rules, and all that they read and say.
//!
//! ```text
//! request -> rules -> findings -> decision -> response
//!              |
//!           Cluster
//! ```
//!
//! The rules do no I/O. A front end parses a [`Request`], hands in a [`Cluster`](crate::Cluster),
//! awaits [`evaluate`], and puts the [`Decision`] into words with [`Response::new`].
//! A type that a new rule may add to is `#[non_exhaustive]`.

// Each module imports only from those above it.
mod registry;

pub mod request;

pub mod settings;

pub mod protection;

pub mod finding;

pub(crate) mod words;

mod rules;

pub mod decision;

pub mod response;

#[doc(hidden)]
pub use self::rules::garbage_collector;
pub use self::{
    decision::{Decision, evaluate},
    registry::Rule,
    request::Request,
    response::Response,
    settings::Settings,
    words::{Advice, FailedCall},
};
