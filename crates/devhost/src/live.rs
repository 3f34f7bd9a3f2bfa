//! Answers from the API server of the current kubeconfig.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::calls::{Backend, Call, not_found};

const CACHE_LIFETIME: Duration = Duration::from_secs(5);

struct Live {
    client: Client,
    resources: Mutex<HashMap<(String, String), (ApiResource, bool)>>,
    cache: Mutex<HashMap<Call, (Instant, String)>>,
}

/// Connects. The backend blocks, so it must be called from outside `runtime`'s own threads.
pub fn backend(runtime: &Handle) -> Result<Backend> {
    let client = runtime.block_on(Client::try_default()).context("cannot connect to a cluster")?;
    let live = Live { client, resources: Mutex::default(), cache: Mutex::default() };
    let runtime = runtime.clone();
    Ok(Arc::new(move |call| {
        runtime.block_on(live.cached(call)).map_err(|error| format!("{error:#}"))
    }))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Live {
    async fn cached(&self, call: &Call) -> Result<String> {
        let is_cacheable = matches!(
            call,
            Call::CanI { disable_cache: false, .. } | Call::Get { disable_cache: false, .. }
        );
        if let Some((since, reply)) = lock(&self.cache).get(call)
            && since.elapsed() < CACHE_LIFETIME
        {
            return Ok(reply.clone());
        }
        let reply = call.masked(self.answer(call).await?).to_string();
        if is_cacheable {
            lock(&self.cache).insert(call.clone(), (Instant::now(), reply.clone()));
        }
        Ok(reply)
    }

    async fn answer(&self, call: &Call) -> Result<Value> {
        match call {
            Call::CanI { request, .. } => {
                let review =
                    SubjectAccessReview { spec: request.clone().into(), ..Default::default() };
                Ok(json!(
                    Api::all(self.client.clone())
                        .create(&Default::default(), &review)
                        .await?
                        .status
                ))
            }
            Call::Get { api_version, kind, name, namespace, .. } => {
                let namespace = namespace.as_deref();
                let object = self.api(api_version, kind, namespace).await?.get_opt(name).await?;
                Ok(json!(object.ok_or_else(|| anyhow!(not_found(
                    api_version,
                    kind,
                    name,
                    namespace
                )))?))
            }
            Call::ListAll { api_version, kind, .. } => self.list(api_version, kind, None).await,
            Call::ListNamespace { api_version, kind, namespace, .. } => {
                self.list(api_version, kind, Some(namespace)).await
            }
        }
    }

    async fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<Value> {
        match self.api(api_version, kind, namespace).await?.list(&Default::default()).await {
            // Kubewarden waits for a watch that never starts.
            Err(kube::Error::Api(status)) if status.code == 403 => std::future::pending().await,
            list => Ok(json!(list?)),
        }
    }

    async fn api(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
    ) -> Result<Api<DynamicObject>> {
        let key = (api_version.to_owned(), kind.to_owned());
        let known = lock(&self.resources).get(&key).cloned();
        let (resource, namespaced) = match known {
            Some(known) => known,
            None => self.discover(api_version, kind).await?,
        };
        lock(&self.resources).insert(key, (resource.clone(), namespaced));
        Ok(match namespace.filter(|_| namespaced) {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        })
    }

    async fn discover(&self, api_version: &str, kind: &str) -> Result<(ApiResource, bool)> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let served = match group {
            "" => self.client.list_core_api_resources(version).await?,
            _ => self
                .client
                .list_api_group_resources(api_version)
                .await
                .with_context(|| format!("error finding resource {api_version} / {kind}"))?,
        };
        let found = served.resources.iter().find(|resource| resource.kind == kind);
        let found = found.with_context(|| format!("Cannot find resource {api_version}/{kind}"))?;
        let resource = ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(group, version, kind),
            &found.name,
        );
        Ok((resource, found.namespaced))
    }
}
