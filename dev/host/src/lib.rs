//! What Kubewarden does around a module, on any WebAssembly engine.
//!
//! `replayhost` runs it on an interpreter, and `devhost` on Wasmtime and against a cluster. It
//! declares Kubewarden's messages itself, because the SDK takes longer to compile than all the rest.
//! A test compares them with the SDK's.

pub mod admission;
pub mod calls;
pub mod commands;
pub mod metadata;
pub mod module;
pub mod replay;
