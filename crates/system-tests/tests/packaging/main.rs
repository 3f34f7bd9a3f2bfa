//! What users pull and apply.

mod manifests;
mod registry;
mod stand_ins;
