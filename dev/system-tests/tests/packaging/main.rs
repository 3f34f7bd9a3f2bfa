//! What users pull and apply.

mod binaries;
mod login;
mod manifests;
mod registry;
mod stand_ins;
