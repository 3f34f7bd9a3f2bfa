//! An admission policy that guards owner references and finalizers.
//!
//! Start at [`policy`]. The types at the crate's root, such as [`Settings`] and [`finding::Rule`],
//! are those of the first releases. They know the first six rules only, and never change.
#![cfg_attr(
    not(test),
    deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)
)]

// Each module imports only from those above it.
mod json;

mod text;

pub mod cluster;

pub mod object;

pub mod kinds;

pub mod policy;

pub mod kubewarden;

mod released;

pub use cluster::{Cluster, MAX_LOOKUPS, MAX_REVIEWS};
#[doc(hidden)]
pub use object::pod as claims;
#[doc(hidden)]
pub use policy::garbage_collector;
pub use released::*;
