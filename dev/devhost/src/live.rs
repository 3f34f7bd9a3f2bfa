//! Answers from the API server of the current kubeconfig.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use kube::Client;
use kubewarden_policy_sdk::host_capabilities::kubernetes::SubjectAccessReview;
use owner_references_policy::kinds::Mapping;
use ownerrefs_kube::{Collection, Detail, Live};
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::Mutex};

use crate::{
    calls::{Backend, Call, not_found},
    masks::masked,
    watches::Watches,
};

const CACHE_LIFETIME: Duration = Duration::from_secs(5);

/// As in Kubewarden before 1.38, its lock is held across the call, so misses wait for each other.
type Cache = Mutex<HashMap<Call, (Instant, String)>>;

struct Kubewarden {
    live: Live,
    reviews: Cache,
    gets: Cache,
    /// The lists that have been made before.
    watched: Mutex<HashSet<Call>>,
    first_list_delay: Duration,
    watches: Option<Watches>,
}

/// How lists are served.
#[derive(Default, clap::Args)]
pub struct Lists {
    /// Seconds that the first list of a kind takes longer, as on a cluster with many large CRDs
    #[arg(long, default_value_t = 0)]
    first_list_delay: u64,
    /// Serve lists from watches, as Kubewarden does. They are faster, but can lag behind a test's writes
    #[arg(long)]
    watch: bool,
}

/// Connects. The backend blocks, so it must be called from outside `runtime`'s own threads.
pub fn backend(runtime: &Handle, lists: &Lists) -> Result<Backend> {
    let client = runtime.block_on(async {
        let mut config = kube::Config::infer().await?;
        config.default_retry = false;
        anyhow::Ok(Client::try_from(config)?)
    });
    let client = client.context("cannot connect to a cluster")?;
    let watches = lists.watch.then(|| Watches::new(client.clone()));
    let (live, first_list_delay) = (Live::new(client), Duration::from_secs(lists.first_list_delay));
    let (reviews, gets, watched) = Default::default();
    let host = Kubewarden { live, reviews, gets, watched, first_list_delay, watches };
    let runtime = runtime.clone();
    Ok(Arc::new(move |call| {
        runtime.block_on(host.cached(call)).map_err(|error| format!("{error:#}"))
    }))
}

impl Kubewarden {
    async fn cached(&self, call: &Call) -> Result<String> {
        let mut cache = match call {
            Call::CanI { disable_cache: false, .. } => Some(self.reviews.lock().await),
            Call::Get { disable_cache: false, .. } => Some(self.gets.lock().await),
            _ => None,
        };
        if let Some((since, reply)) = cache.as_ref().and_then(|cache| cache.get(call))
            && since.elapsed() < CACHE_LIFETIME
        {
            return Ok(reply.clone());
        }
        let reply = self.answer(call).await?.to_string();
        if let Some(cache) = &mut cache {
            cache.insert(call.clone(), (Instant::now(), reply.clone()));
        }
        Ok(reply)
    }

    async fn answer(&self, call: &Call) -> Result<Value> {
        let (api_version, kind, namespace) = match call {
            Call::CanI { request, .. } => {
                let review: SubjectAccessReview = serde_json::from_value(json!(request))?;
                return Ok(json!(self.live.send_review(review.into()).await?));
            }
            Call::Get { api_version, kind, namespace, .. } => {
                (api_version, kind, namespace.as_deref())
            }
            Call::ListAll { api_version, kind, .. } => (api_version, kind, None),
            Call::ListNamespace { api_version, kind, namespace, .. } => {
                (api_version, kind, Some(namespace.as_str()))
            }
        };
        let Mapping { resource, namespaced, .. } = (self.live.mapping(api_version, kind).await)
            .with_context(|| format!("error finding resource {api_version} / {kind}"))?
            .with_context(|| format!("Cannot find resource {api_version}/{kind}"))?;
        match call {
            Call::Get { namespace: None, .. } if namespaced => {
                bail!("Resource {api_version}/{kind} is namespaced, but no namespace was provided")
            }
            Call::ListNamespace { .. } if !namespaced => {
                bail!("resource {api_version}/{kind} is cluster wide")
            }
            _ => {}
        }
        let collection = Collection {
            api_version,
            resource: &resource,
            namespace: namespace.filter(|_| namespaced),
        };
        if let Call::Get { name, .. } = call {
            let object = self.live.get(&collection, name, Detail::Whole).await?;
            let absent = || anyhow!(not_found(api_version, kind, name, namespace));
            return Ok(masked(call, object.ok_or_else(absent)?));
        }
        // The lock makes every policy wait for the first list, and not only the policy that asked first.
        let mut watched = self.watched.lock().await;
        if watched.insert(call.clone()) {
            tokio::time::sleep(self.first_list_delay).await;
        }
        drop(watched);
        let listed = match &self.watches {
            Some(watches) => watches.list(call, &collection).await,
            None => (self.live.list(&collection, Detail::Whole, |page: Vec<Value>| page).await)
                .map(|items| masked(call, json!({"items": items}))),
        };
        match listed {
            // Kubewarden waits for a watch that never starts, as when RBAC forbids it or a conversion webhook is down.
            Err(kube::Error::Api(_)) => std::future::pending().await,
            listed => Ok(listed?),
        }
    }
}
