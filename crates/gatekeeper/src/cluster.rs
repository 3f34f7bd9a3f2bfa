//! The API server, as one request sees it.

use anyhow::{Context, Result};
use owner_references_policy::{
    cluster::{Access, Cluster, DiscoveredKind, HostError, Query, User},
    policy::{Request, request::Operation},
};
use ownerrefs_kube::{Identity, Live};
use tokio::{
    sync::{OnceCell, Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

/// Each call under way holds a connection, and its buffers.
const MAX_CONCURRENT_CALLS: usize = 32;
/// A deletion may list thousands of objects, so a burst of them must leave calls and memory for the writes.
const MAX_LISTING_DELETIONS: usize = 4;

pub struct ApiServer {
    live: Live,
    calls: Semaphore,
    listing_deletions: Semaphore,
}

impl ApiServer {
    /// Uses the kubeconfig, or else the pod's ServiceAccount.
    pub async fn connect() -> Result<Self> {
        // The cause is dropped, because it can quote a kubeconfig.
        let config = kube::Config::infer().await.ok();
        let mut config =
            config.context("found neither a valid kubeconfig nor a pod's ServiceAccount")?;
        // A retry would outlast the admission request.
        config.default_retry = false;
        Ok(Self {
            live: Live::new(config.try_into()?),
            calls: Semaphore::new(MAX_CONCURRENT_CALLS),
            listing_deletions: Semaphore::new(MAX_LISTING_DELETIONS),
        })
    }

    pub fn for_request<'a>(
        &'a self,
        request: &'a Request,
        identity: Identity,
        deadline: Instant,
    ) -> ForRequest<'a> {
        ForRequest { api_server: self, request, identity, deadline, turn_to_list: OnceCell::new() }
    }
}

pub struct ForRequest<'a> {
    api_server: &'a ApiServer,
    request: &'a Request,
    identity: Identity,
    deadline: Instant,
    /// A deletion holds this from its first list until its verdict, as it does the listed objects.
    turn_to_list: OnceCell<SemaphorePermit<'a>>,
}

impl ForRequest<'_> {
    async fn in_time<T>(
        &self,
        call: impl Future<Output = Result<T, HostError>>,
    ) -> Result<T, HostError> {
        let in_turn = async {
            let _turn = self.api_server.calls.acquire().await;
            call.await
        };
        let too_late = || HostError::Failed("the API server did not answer in time".into());
        if Instant::now() >= self.deadline {
            return Err(too_late());
        }
        timeout_at(self.deadline, in_turn).await.map_err(|_| too_late())?
    }
}

impl Cluster for ForRequest<'_> {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        let identity =
            if *user == self.request.user { self.identity.clone() } else { Identity::default() };
        self.in_time(self.api_server.live.review_with(user, identity, access)).await
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        self.in_time(Cluster::get(&self.api_server.live, query, name)).await
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        if self.request.operation == Operation::Delete {
            let turn =
                self.turn_to_list.get_or_try_init(|| self.api_server.listing_deletions.acquire());
            let busy = || HostError::Failed("too many deletions are being checked at once".into());
            timeout_at(self.deadline, turn).await.ok().and_then(Result::ok).ok_or_else(busy)?;
        }
        self.in_time(Cluster::list(&self.api_server.live, query)).await
    }

    async fn discover(
        &self,
        group: &str,
        version: Option<&str>,
        fresh: bool,
    ) -> Option<Result<Vec<DiscoveredKind>, HostError>> {
        let kinds = self.api_server.live.kinds_of(group, version, fresh);
        Some(self.in_time(async { kinds.await.map_err(ownerrefs_kube::host_error) }).await)
    }
}
