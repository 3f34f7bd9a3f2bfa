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

pub mod claims;
pub mod cluster;
pub mod decision;
pub mod finding;
pub mod kinds;
#[cfg(feature = "kubewarden")]
pub mod kubewarden;
pub mod object;
pub mod request;
pub mod response;
pub mod settings;
pub mod words;

mod inquiry;
mod json;
mod near_miss;
mod owner_rights;
mod repair;
mod rules;
mod skim;
mod subresources;

pub use cluster::Cluster;
pub use decision::{Decision, evaluate};
pub use inquiry::{MAX_LOOKUPS, MAX_REVIEWS};
pub use request::Request;
pub use response::Response;
pub use settings::Settings;
