//! What users pull and apply.

mod binaries;
mod manifests;
mod registry;
mod stand_ins;
