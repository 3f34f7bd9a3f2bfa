//! What users pull and apply.

mod manifests;
mod registry;
