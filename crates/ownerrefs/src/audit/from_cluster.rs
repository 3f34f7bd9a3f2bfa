//! An inventory of a cluster. Only StatefulSets, and Pods beside a terminating PVC, are read whole.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io::{IsTerminal, Write, stderr},
};

use anyhow::{Result, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use owner_references_policy::{
    kinds::{group_of, join_api_version},
    object::{Metadata, StatefulSetSpec},
    request::pod::Pod,
    words::printable,
};
use ownerrefs_kube::{Collection, Detail, Live, describe, is_forbidden};
use serde::Deserialize;

use super::{
    inventory::{Inventory, group_kind},
    references::BadReference,
};

#[derive(Deserialize)]
struct Item {
    metadata: Located,
    spec: Option<StatefulSetSpec>,
}

#[derive(Deserialize)]
struct Located {
    namespace: Option<String>,
    #[serde(flatten)]
    rest: Metadata,
}

/// The metadata alone, whatever else a server sends.
#[derive(Deserialize)]
struct Partial {
    metadata: Located,
}

pub async fn gather(live: &Live, only: Option<&str>, notes: &mut Vec<String>) -> Result<Inventory> {
    let mut inventory = Inventory::new(true, only);
    let listable = discover(live, &mut inventory, notes).await?;
    let mut forbidden = Vec::new();
    for (index, (api_version, resource)) in listable.iter().enumerate() {
        let name = match group_of(api_version) {
            "" => resource.name.clone(),
            group => format!("{}.{group}", resource.name),
        };
        let progress = |objects| {
            show_progress(&format!(
                "{}/{} {}: {objects} objects",
                index + 1,
                listable.len(),
                printable(&name, 50)
            ))
        };
        progress(inventory.objects.len());
        match list(live, api_version, resource, &mut inventory, progress).await {
            Ok(()) => drop(inventory.listed.insert(group_kind(api_version, &resource.kind))),
            Err(error) if is_forbidden(&error) => forbidden.push(name),
            Err(error) => notes.push(format!("could not list {name}: {}", describe(&error))),
        }
    }
    show_progress("");
    ensure!(
        !inventory.listed.is_empty(),
        "nothing could be listed: an audit needs `list`, or -n for one namespace"
    );
    if !forbidden.is_empty() {
        notes.push(format!(
            "not allowed to list, so neither checked nor counted as missing: {}",
            forbidden.join(", ")
        ));
    }
    add_claim_users(live, &mut inventory, notes).await;
    Ok(inventory)
}

/// Each resource that can be listed, in its preferred version.
async fn discover(
    live: &Live,
    inventory: &mut Inventory,
    notes: &mut Vec<String>,
) -> Result<Vec<(String, APIResource)>> {
    let (mut listable, mut seen) = (Vec::new(), HashSet::new());
    // These are the core group's Events under a second name.
    seen.insert(group_kind("events.k8s.io/v1", "Event"));
    for api_version in live.api_versions().await? {
        show_progress(&format!("discovering {}", printable(&api_version, 60)));
        let resources = live.resources(&api_version).await.unwrap_or_else(|error| {
            notes.push(format!("could not discover {api_version}: {}", describe(&error)));
            inventory.undiscovered.insert(api_version.clone());
            [].into()
        });
        for resource in resources.iter() {
            inventory.serve(&api_version, &resource.kind, &resource.name, resource.namespaced);
            // Without `watch`, a resource is computed, as metrics are, and the collector ignores it.
            let is_stored =
                ["list", "watch"].iter().all(|verb| resource.verbs.iter().any(|has| has == verb));
            if is_stored && seen.insert(group_kind(&api_version, &resource.kind)) {
                listable.push((api_version.clone(), resource.clone()));
            }
        }
    }
    Ok(listable)
}

async fn list(
    live: &Live,
    api_version: &str,
    resource: &APIResource,
    inventory: &mut Inventory,
    progress: impl Fn(usize),
) -> kube::Result<()> {
    let only = inventory.only.clone();
    let collection = Collection {
        api_version,
        resource: &resource.name,
        namespace: only.as_deref().filter(|_| resource.namespaced),
    };
    let mut add = |page: Vec<Item>| {
        for Item { metadata, spec } in page {
            let object = inventory.add(
                api_version,
                &resource.kind,
                &metadata.namespace.unwrap_or_default(),
                metadata.rest,
            );
            object.claim_templates = spec.unwrap_or_default().into_claim_templates();
        }
        progress(inventory.objects.len());
    };
    if api_version == "apps/v1" && resource.kind == "StatefulSet" {
        return live.list(&collection, Detail::Whole, add).await;
    }
    live.list(&collection, Detail::Metadata, |page: Vec<Partial>| {
        add(page.into_iter().map(|Partial { metadata }| Item { metadata, spec: None }).collect())
    })
    .await
}

async fn add_claim_users(live: &Live, inventory: &mut Inventory, notes: &mut Vec<String>) {
    let claims = inventory
        .objects
        .iter()
        .filter(|object| object.is("", "PersistentVolumeClaim") && object.is_terminating());
    let namespaces: BTreeSet<_> = claims.map(|claim| claim.namespace.clone()).collect();
    let mut pods = HashMap::new();
    for namespace in namespaces {
        let collection =
            Collection { api_version: "v1", resource: "pods", namespace: Some(&namespace) };
        let keep = |page: Vec<Pod>| {
            pods.extend(page.into_iter().map(|pod| (pod.metadata.uid.clone(), Box::new(pod))))
        };
        if let Err(error) = live.list(&collection, Detail::Whole, keep).await {
            notes.push(format!(
                "could not tell which pods use the claims in {namespace}: {}",
                describe(&error)
            ));
        }
    }
    for object in inventory.objects.iter_mut().filter(|object| object.is("", "Pod")) {
        object.pod = pods.remove(&object.metadata.uid);
    }
}

/// The lists were made one after another, so an owner may have come since, or both may have gone.
pub async fn still_holds(live: &Live, inventory: &Inventory, fault: &BadReference<'_>) -> bool {
    if !fault.is_about_absence() {
        return true;
    }
    let (object, reference) = (fault.object, fault.reference);
    let get = async |api_version: &str, kind: &str, name: &str| {
        let mapping = inventory.mapping(api_version, kind)?;
        let namespace = mapping.namespaced.then_some(&*object.namespace);
        let version = inventory.version_of(api_version, &mapping.resource)?;
        let collection = Collection {
            api_version: &join_api_version(group_of(api_version), version),
            resource: &mapping.resource,
            namespace,
        };
        let found = live.get::<Partial>(&collection, name, Detail::Metadata).await.ok()?;
        Some(found.map(|found| found.metadata.rest))
    };
    if get(&reference.api_version, &reference.kind, &reference.name)
        .await
        .flatten()
        .is_some_and(|owner| owner.uid == reference.uid)
    {
        return false;
    }
    let dependent = get(&object.api_version, &object.kind, &object.metadata.name).await;
    dependent.is_none_or(|found| found.is_some_and(|now| now.owner_references.contains(reference)))
}

fn show_progress(line: &str) {
    if stderr().is_terminal() {
        // Padding covers the last line on any terminal. Progress that cannot be shown is no failure.
        let _ = write!(stderr(), "\r{line:<79}\r");
    }
}
