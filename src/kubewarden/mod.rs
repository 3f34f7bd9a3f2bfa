//! The waPC front end that Kubewarden loads, and all that is particular to that host.

#[cfg(feature = "kubewarden")]
mod advice;
#[cfg(feature = "kubewarden")]
mod host;
mod lists;
#[cfg(feature = "kubewarden")]
mod scanner;
#[cfg(feature = "kubewarden")]
mod splice;
#[cfg(feature = "kubewarden")]
mod wapc;

pub use self::lists::CarefulLists;
#[cfg(feature = "kubewarden")]
pub use self::{
    host::HostCall,
    wapc::{validate, validate_settings, wapc_init},
};
