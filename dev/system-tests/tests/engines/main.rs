//! What must hold on every engine, on a real kube-apiserver, and what is particular to Gatekeeper.

mod audit_log;
mod engine;
mod gatekeeper;
mod guard;
mod helm;
mod ordinary;
mod placeholder;
mod upgrades;
