//! The built module behind a real kube-apiserver, registered from the shipped manifests.

mod agreement;
mod built_ins;
mod bystanders;
mod conditions;
mod costs;
mod harms;
mod lifecycle;
mod listed;
mod no_engine;
mod parity;
mod permitted;
mod resilience;
mod scaffold;
mod stories;
