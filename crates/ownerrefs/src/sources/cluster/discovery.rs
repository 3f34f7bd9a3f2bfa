//! Every resource that a cluster serves. A dead aggregated API delays the answer by seconds at most.

use std::{collections::HashSet, time::Duration};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use ownerrefs_kube::describe;
use ownerrefs_model::{
    kinds::{GroupResource, Served, names::ALIASES},
    snapshot::Snapshot,
};

use super::{Reader, connection::CONCURRENT_REQUESTS};
use crate::sources::progress;

const PATIENCE: Duration = Duration::from_secs(10);

impl Reader {
    /// A snapshot with the kinds alone, and each kind whose objects are stored, in its preferred version.
    pub async fn discover(&self) -> Result<(Snapshot, Vec<Served>)> {
        let api_versions = self.live.api_versions().await;
        let api_versions = api_versions.map_err(|error| {
            anyhow!("cannot discover the cluster's kinds: {}", describe(&error))
        })?;
        let ask = async |api_version: &String| {
            progress::show(&format!("discovering {api_version}"));
            let answer = tokio::time::timeout(PATIENCE, self.kinds_in(api_version)).await;
            let answer = answer.unwrap_or_else(|_| Err("it does not answer".into()));
            answer.map_err(|cause| (api_version.clone(), cause))
        };
        let mut answers = stream::iter(&api_versions).map(ask).buffered(CONCURRENT_REQUESTS);
        let (mut snapshot, mut stored) = (Snapshot::live(), Vec::new());
        let mut seen =
            HashSet::from(ALIASES.map(|(group, resource, _)| GroupResource::new(group, resource)));
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(kinds) => {
                    for (kind, is_stored) in kinds {
                        if is_stored && seen.insert(kind.group_resource()) {
                            stored.push(kind.clone());
                        }
                        snapshot.kinds.add(kind);
                    }
                }
                Err(failure) => snapshot.coverage.undiscovered.push(failure),
            }
        }
        progress::clear();
        Ok((snapshot, stored))
    }

    /// Each kind, and whether its objects are stored.
    pub(super) async fn kinds_in(&self, api_version: &str) -> Result<Vec<(Served, bool)>, String> {
        let resources = self.live.resources(api_version).await.map_err(|it| describe(&it))?;
        let kinds = resources.iter().filter_map(|it| {
            let other_names =
                it.short_names.iter().flatten().chain([&it.singular_name]).cloned().collect();
            let served = Served::new(api_version, &it.kind, &it.name, it.namespaced)?;
            // Without `watch`, a resource is computed, as metrics are, and the garbage collector ignores it.
            let is_stored =
                ["list", "watch"].iter().all(|verb| it.verbs.iter().any(|has| has == verb));
            Some((Served { other_names, ..served }, is_stored))
        });
        Ok(kinds.collect())
    }
}
