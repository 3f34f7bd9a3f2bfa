//! Every resource that a cluster serves. A dead aggregated API delays the answer by seconds at most.

use std::{collections::HashSet, time::Duration};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use owner_references_policy::kinds::group_of;
use ownerrefs_kube::{Live, describe};

use crate::{live::CONCURRENT_REQUESTS, progress};

const PATIENCE: Duration = Duration::from_secs(10);

/// Resources that show another's objects under a second name, each with that other core resource.
pub const ALIASES: [(&str, &str, &str); 2] =
    [("events.k8s.io", "events", "events"), ("project.openshift.io", "projects", "namespaces")];

pub struct Discovery {
    /// Each resource with its `apiVersion`, in the server's order of preference.
    pub served: Vec<(String, APIResource)>,
    /// Each `apiVersion` that did not answer, with the cause.
    pub failed: Vec<(String, String)>,
}

pub async fn discover(live: &Live) -> Result<Discovery> {
    let api_versions = live.api_versions().await;
    let api_versions = api_versions
        .map_err(|error| anyhow!("cannot discover the cluster's kinds: {}", describe(&error)))?;
    let ask = async |api_version: &String| {
        let answer = tokio::time::timeout(PATIENCE, live.resources(api_version)).await;
        answer.map_err(|_| "it does not answer".to_owned())?.map_err(|error| describe(&error))
    };
    let mut answers = stream::iter(&api_versions).map(ask).buffered(CONCURRENT_REQUESTS);
    let mut discovery = Discovery { served: Vec::new(), failed: Vec::new() };
    for api_version in &api_versions {
        progress::show(&format!("discovering {api_version}"));
        match answers.next().await.transpose() {
            Ok(resources) => discovery.served.extend(
                resources
                    .iter()
                    .flat_map(|it| it.iter())
                    .map(|it| (api_version.clone(), it.clone())),
            ),
            Err(cause) => discovery.failed.push((api_version.clone(), cause)),
        }
    }
    progress::clear();
    Ok(discovery)
}

pub fn in_words(failed: &[(String, String)]) -> impl Iterator<Item = String> {
    failed.iter().map(|(api_version, cause)| format!("could not discover {api_version}: {cause}"))
}

impl Discovery {
    /// Each resource whose objects are stored, once, in its preferred version.
    pub fn stored(&self) -> Vec<(&str, &APIResource)> {
        let mut seen = HashSet::from(ALIASES.map(|(group, resource, _)| (group, resource)));
        let served = self.served.iter().map(|(api_version, resource)| (&**api_version, resource));
        let stored = served.filter(|(api_version, resource)| {
            // Without `watch`, a resource is computed, as metrics are, and the garbage collector ignores it.
            ["list", "watch"].iter().all(|verb| resource.verbs.iter().any(|has| has == verb))
                && seen.insert((group_of(api_version), &resource.name))
        });
        stored.collect()
    }
}
