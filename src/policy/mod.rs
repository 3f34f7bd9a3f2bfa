//! The rules, and all that they read and say.
//!
//! ```text
//! request -> rules -> findings -> decision -> response
//!              |
//!           Cluster
//! ```
//!
//! The rules do no I/O. A front end parses a [`Request`], hands in a [`Cluster`](crate::cluster::Cluster),
//! awaits [`evaluate`], and puts the [`Decision`] into words with [`Response::new`].

// Each module imports only from the modules above it.
mod registry;

pub mod request;

pub mod settings;

pub mod protection;

pub mod finding;

pub mod words;

mod rules;

pub mod decision;

pub mod response;

pub use self::{
    decision::{Decision, evaluate},
    registry::Rule,
    request::Request,
    response::Response,
    rules::garbage_collector,
    settings::Settings,
};
