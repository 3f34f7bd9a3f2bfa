//! Kubewarden's lists need care. One that RBAC forbids never returns, and the first of a kind
//! downloads every object whole.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cluster::{Access, Cluster, HostError, Query, User};

const PROBE_NAME: &str = "owner-references-policy-probe";

/// A cluster, asked as the module asks Kubewarden. It serves one request.
pub struct CarefulLists<'a, C> {
    cluster: &'a C,
    /// The kinds of which a get has succeeded.
    readable: Mutex<Vec<String>>,
}

impl<'a, C> CarefulLists<'a, C> {
    pub fn new(cluster: &'a C) -> Self {
        Self { cluster, readable: Mutex::default() }
    }

    fn readable(&self) -> MutexGuard<'_, Vec<String>> {
        self.readable.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn kind_of(query: &Query) -> String {
    [query.api_version, query.kind].join(" ")
}

impl<C: Cluster> Cluster for CarefulLists<'_, C> {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        self.cluster.review(user, access).await
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let found = self.cluster.get(query, name).await?;
        self.readable().push(kind_of(query));
        Ok(found)
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        // A get of any name fails at once where the list would hang.
        if !self.readable().contains(&kind_of(query)) {
            // The host wants a namespace for a namespaced kind, and ignores it for any other.
            let namespace = query.namespace.or(Some(PROBE_NAME));
            self.get(&Query { namespace, ..*query }, PROBE_NAME).await?;
        }
        self.cluster.list(query).await
    }

    fn lists_are_costly(&self) -> bool {
        true
    }
}
