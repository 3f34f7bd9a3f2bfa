//! The built module behind a real kube-apiserver, registered from the shipped manifests.

mod built_ins;
mod conditions;
mod harms;
mod lifecycle;
mod parity;
mod resilience;
mod stories;
