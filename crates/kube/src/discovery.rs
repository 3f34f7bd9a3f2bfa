//! Which kinds the API server serves.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use owner_references_policy::{
    cluster::DiscoveredKind,
    kinds::{Mapping, OwnerKind, group_of, join_api_version, split_api_version},
};

use crate::{Live, errors::if_found, objects::segment};

/// As often as the API server refreshes what its own admission plugins know of kinds.
const CACHE_LIFETIME: Duration = Duration::from_secs(30);

type Entries = HashMap<String, (Instant, Arc<[APIResource]>)>;

/// The resources of each served `apiVersion`. Unserved ones stay out, since requesters choose them.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Entries>);

impl Cache {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the groups outside the core serve.
#[derive(Default)]
pub struct ServedKinds {
    /// The kinds that can be watched, which the garbage collector needs of an owner.
    pub kinds: Vec<OwnerKind>,
    /// The `apiVersion`s whose server did not answer, so that their kinds may be missing.
    pub stale: Vec<String>,
}

impl Live {
    /// Every served `apiVersion`, each group's preferred one first.
    pub async fn api_versions(&self) -> kube::Result<Vec<String>> {
        let mut all = vec!["v1".to_owned()];
        for mut group in self.client.list_api_groups().await?.groups {
            group.versions.sort_by_key(|version| Some(version) != group.preferred_version.as_ref());
            all.extend(group.versions.into_iter().map(|version| version.group_version));
        }
        Ok(all)
    }

    /// The resources of an `apiVersion`, without subresources. Empty if it is not served.
    pub async fn resources(&self, api_version: &str) -> kube::Result<Arc<[APIResource]>> {
        let cached = self.discovered.entries().get(api_version).cloned();
        match cached {
            Some((since, resources)) if since.elapsed() < CACHE_LIFETIME => Ok(resources),
            _ => self.fresh_resources(api_version).await,
        }
    }

    pub async fn fresh_resources(&self, api_version: &str) -> kube::Result<Arc<[APIResource]>> {
        let list = match split_api_version(api_version) {
            None => return Ok([].into()),
            Some(("", version)) => self.client.list_core_api_resources(&segment(version)).await,
            Some((group, version)) => {
                let path = format!("{}/{}", segment(group), segment(version));
                self.client.list_api_group_resources(&path).await
            }
        };
        let served = if_found(list)?.into_iter().flat_map(|list| list.resources);
        let resources: Arc<[_]> = served.filter(|resource| !resource.name.contains('/')).collect();
        let mut entries = self.discovered.entries();
        if resources.is_empty() {
            entries.remove(api_version);
        } else {
            entries.insert(api_version.into(), (Instant::now(), resources.clone()));
        }
        Ok(resources)
    }

    /// The kinds of a group in `version`, or else in all its versions. `fresh` bypasses the cache.
    pub async fn kinds_of(
        &self,
        group: &str,
        version: Option<&str>,
        fresh: bool,
    ) -> kube::Result<Vec<DiscoveredKind>> {
        let mut api_versions = match version {
            Some(version) => vec![join_api_version(group, version)],
            None => self.api_versions().await?,
        };
        api_versions.retain(|api_version| group_of(api_version) == group);
        let mut kinds = Vec::new();
        for api_version in &api_versions {
            let resources = if fresh {
                self.fresh_resources(api_version).await?
            } else {
                self.resources(api_version).await?
            };
            kinds.extend(resources.iter().map(|found| DiscoveredKind {
                kind: found.kind.clone(),
                resource: found.name.clone(),
                namespaced: found.namespaced,
            }));
        }
        Ok(kinds)
    }

    /// The resource and scope of exactly this kind.
    pub async fn mapping(&self, api_version: &str, kind: &str) -> kube::Result<Option<Mapping>> {
        let resources = self.resources(api_version).await?;
        let found = resources.iter().find(|found| found.kind == kind);
        Ok(found.and_then(|found| Mapping::of(kind, kind, &found.name, found.namespaced)))
    }

    /// Every group's kinds, in one request however many CRDs there are.
    /// `None` if the server is too old for aggregated discovery.
    pub async fn served(&self) -> kube::Result<Option<ServedKinds>> {
        let groups = self.client.list_api_groups_aggregated().await?.items;
        let mut served = ServedKinds::default();
        for group in &groups {
            let name = group.metadata.as_ref().and_then(|metadata| metadata.name.as_deref());
            for version in &group.versions {
                let (Some(group), Some(name)) = (name, &version.version) else { continue };
                let api_version = format!("{group}/{name}");
                let watched = version.resources.iter();
                let watched =
                    watched.filter(|found| found.verbs.iter().any(|verb| verb == "watch"));
                served.kinds.extend(watched.filter_map(|found| {
                    Some(OwnerKind {
                        api_version: api_version.clone(),
                        kind: found.response_kind.as_ref()?.kind.clone()?,
                        resource: found.resource.clone()?,
                        namespaced: found.scope.as_ref()? == "Namespaced",
                    })
                }));
                if version.freshness.as_deref() == Some("Stale") {
                    served.stale.push(api_version);
                }
            }
        }
        Ok((!groups.is_empty()).then_some(served))
    }
}
