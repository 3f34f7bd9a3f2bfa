//! An admission policy that guards owner references and finalizers. Start at [`policy`].
#![cfg_attr(
    not(test),
    deny(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)
)]

// Each module imports only from the modules above it.
mod json;

pub mod text;

pub mod cluster;

pub mod object;

pub mod kinds;

pub mod policy;

pub mod kubewarden;
