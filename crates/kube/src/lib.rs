//! A real API server. Only [`Live::write`] stores anything.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

mod cluster;
mod discovery;
mod errors;
mod objects;
mod writes;

use kube::Client;

pub use self::{
    cluster::{Identity, masked},
    discovery::ServedKinds,
    errors::{describe, host_error, is_forbidden},
    objects::{Collection, Detail},
    writes::Write,
};

/// A connection to an API server, with what it has discovered so far.
pub struct Live {
    client: Client,
    discovered: discovery::Cache,
}

impl Live {
    pub fn new(client: Client) -> Self {
        Self { client, discovered: Default::default() }
    }

    /// The namespace that the client's configuration names.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }
}
