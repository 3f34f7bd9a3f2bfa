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
use ownerrefs_kube::{Collection, Detail, Live, is_forbidden};
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::Mutex};

use crate::{
    calls::{Backend, Call, not_found},
    masks::masked,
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
}

/// Connects. The backend blocks, so it must be called from outside `runtime`'s own threads.
/// The first list of a kind takes `first_list_delay` longer, as the download of many large objects would.
pub fn backend(runtime: &Handle, first_list_delay: Duration) -> Result<Backend> {
    let client = runtime.block_on(async {
        let mut config = kube::Config::infer().await?;
        config.default_retry = false;
        anyhow::Ok(Client::try_from(config)?)
    });
    let live = Live::new(client.context("cannot connect to a cluster")?);
    let (reviews, gets, watched) = Default::default();
    let host = Kubewarden { live, reviews, gets, watched, first_list_delay };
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
        let reply = masked(call, self.answer(call).await?).to_string();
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
            return object.ok_or_else(|| anyhow!(not_found(api_version, kind, name, namespace)));
        }
        if self.watched.lock().await.insert(call.clone()) {
            tokio::time::sleep(self.first_list_delay).await;
        }
        let items: Vec<Value> = match self.live.list(&collection, Detail::Whole, |page| page).await
        {
            // Kubewarden waits for a watch that never starts.
            Err(error) if is_forbidden(&error) => std::future::pending().await,
            listed => listed?,
        };
        Ok(json!({"items": items}))
    }
}
