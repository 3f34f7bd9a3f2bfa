//! What users pull and apply.

mod generated;
mod manifests;
mod registry;
