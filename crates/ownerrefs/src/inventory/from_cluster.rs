//! An inventory of a cluster. Most kinds are read as metadata, and large ones whole only where a
//! deletion depends on them.

use std::{
    cell::Cell,
    collections::{BTreeSet, HashMap},
};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, stream};
use owner_references_policy::{object::Metadata, words::quoted};
use ownerrefs_kube::{Collection, Detail, Live, describe, is_forbidden};
use serde_json::Value;

use super::{
    Inventory, Object, Target,
    coverage::{Cause, Gap},
    details::{ALWAYS_WHOLE, Details},
    kinds::*,
    object::Texts,
};
use crate::{arguments::Common, discovery::discover, live::CONCURRENT_REQUESTS, progress};

pub async fn gather(
    live: &Live,
    common: &Common,
    target: Option<&Target>,
    inventory: &mut Inventory,
    notes: &mut Vec<String>,
) -> Result<()> {
    let discovery = discover(live).await?;
    inventory.coverage.undiscovered.clone_from(&discovery.failed);
    inventory.kinds.extend(discovery.served.iter().filter_map(|(api_version, it)| {
        let other_names =
            it.short_names.iter().flatten().chain([&it.singular_name]).cloned().collect();
        Some(Served { other_names, ..Served::new(api_version, &it.kind, &it.name, it.namespaced)? })
    }));
    let target = match target {
        Some(target) => Some(fetch_target(live, inventory, target, notes).await?),
        None => None,
    };

    // A namespaced object can own only what is in its namespace.
    let own_namespace =
        target.as_ref().map(|it| it.namespace.to_string()).filter(|it| !it.is_empty());
    let only = own_namespace.or(inventory.only.clone());
    let fallback = match &target {
        Some(target) if target.is(NAMESPACE) => Some(&*target.metadata.name),
        _ => Some(live.namespace()).filter(|_| !common.all_namespaces),
    };
    let stored = discovery.stored().into_iter();
    let stored: Vec<_> = stored
        .filter_map(|(api_version, it)| Served::new(api_version, &it.kind, &it.name, it.namespaced))
        .collect();
    list_all(live, inventory, &stored, only.as_deref(), fallback).await;
    ensure!(
        !inventory.coverage.is_empty(),
        "nothing could be listed: you need `list` in all namespaces, or in the one that -n names"
    );
    if let Some(only) = inventory.only.clone() {
        add_namespace(live, inventory, &only, notes).await?;
    }
    inventory.target = target.map(|target| merge(inventory, vec![target])[0]);
    Ok(())
}

async fn fetch_target(
    live: &Live,
    inventory: &Inventory,
    target: &Target,
    notes: &mut Vec<String>,
) -> Result<Object> {
    let kinds = target.kinds(&inventory.kinds, "the cluster").map_err(|error| {
        let failures = inventory.coverage.discovery_in_words().map(|it| format!("; {it}"));
        anyhow!("{error}{}", failures.collect::<String>())
    })?;
    let (served, others) = (&kinds[0], &kinds[1..]);
    if let Some(other) = others.first().filter(|_| !served.group.is_empty()) {
        notes.push(format!(
            "the type is read as {}, not as {}",
            served.full_name(),
            other.full_name()
        ));
    }
    let namespace = served.namespaced.then_some(live.namespace());
    let named = target.in_words(served, namespace);
    let found = fetch(live, &inventory.texts, served, namespace, &target.name).await;
    found
        .map_err(|error| anyhow!("cannot get {named}: {}", describe(&error)))?
        .with_context(|| format!("{named} does not exist"))
}

/// Whoever may not list Namespaces can often get their own.
async fn add_namespace(
    live: &Live,
    inventory: &mut Inventory,
    name: &str,
    notes: &mut Vec<String>,
) -> Result<()> {
    let served = inventory.kinds.find(NAMESPACE).context("the cluster serves no Namespaces")?;
    let found = fetch(live, &inventory.texts, served, None, name).await;
    let has_objects = inventory.objects.iter().any(|object| object.belongs_to(name));
    let name = quoted(name, 63);
    match found {
        Ok(Some(namespace)) => drop(merge(inventory, vec![namespace])),
        Ok(None) if has_objects => notes
            .push(format!("namespace {name} does not exist, but objects were left behind in it")),
        Ok(None) => return Err(anyhow!("namespace {name} does not exist")),
        Err(error) => ensure!(
            has_objects,
            "found nothing in namespace {name}, and cannot tell whether it exists: {}",
            describe(&error)
        ),
    }
    Ok(())
}

/// Where a list across namespaces is forbidden, this lists the `fallback` namespace.
async fn list_all(
    live: &Live,
    inventory: &mut Inventory,
    kinds: &[Served],
    only: Option<&str>,
    fallback: Option<&str>,
) {
    let (texts, count) = (&inventory.texts, Cell::new(0));
    let read = async |served: &Served| {
        let is_whole = ALWAYS_WHOLE.contains(&served.group_and_kind());
        let detail = if is_whole { Detail::Whole } else { Detail::Metadata };
        let namespace = only.filter(|_| served.namespaced);
        let objects = list(live, texts, served, namespace, detail, &count).await;
        let may_narrow = served.namespaced && only.is_none() && fallback.is_some();
        if may_narrow && objects.as_ref().is_err_and(is_forbidden) {
            return (fallback, list(live, texts, served, fallback, detail, &count).await);
        }
        (namespace, objects)
    };
    let mut lists =
        stream::iter(kinds).map(read).buffered(CONCURRENT_REQUESTS).zip(stream::iter(kinds));
    while let Some(((namespace, objects), served)) = lists.next().await {
        let cause = match objects {
            Ok(objects) => {
                inventory.objects.extend(objects);
                inventory.coverage.add(served.group_and_kind(), namespace);
                namespace.filter(|_| only.is_none()).map(|it| Cause::OnlyIn(it.into()))
            }
            Err(error) if is_forbidden(&error) => Some(Cause::Forbidden),
            Err(error) => Some(Cause::Failed(describe(&error))),
        };
        inventory.coverage.gaps.extend(cause.map(|cause| Gap { kind: served.clone(), cause }));
    }
    progress::clear();
}

/// Reads whole the Pods, Nodes, CRDs and Services that the deletion of the `concerned` objects depends on.
pub async fn read_details(live: &Live, inventory: &mut Inventory, concerned: &[usize]) {
    let (mut lists, mut crds) = (BTreeSet::new(), BTreeSet::new());
    for object in concerned.iter().map(|&index| &inventory.objects[index]) {
        match object.group_and_kind() {
            POD => lists.extend([(POD, Some(object.namespace.to_string())), (NODE, None)]),
            PVC | POD_GROUP | RESOURCE_CLAIM => {
                lists.extend([(POD, Some(object.namespace.to_string()))])
            }
            NODE => lists.extend([(POD, None), (NODE, None)]),
            VOLUME_ATTACHMENT => lists.extend([(NODE, None)]),
            CRD => crds.extend([object.metadata.name.clone()]),
            kind => crds.extend(inventory.kinds.find(kind).map(Served::full_name)),
        }
    }
    // A dead conversion webhook shows as a list that fails.
    let failed = inventory.coverage.gaps.iter().filter(|gap| matches!(gap.cause, Cause::Failed(_)));
    crds.extend(failed.map(|gap| gap.kind.full_name()));
    let known =
        inventory.objects.iter().filter(|it| it.is(CRD) && crds.contains(&it.metadata.name));
    let mut whole = Vec::new();
    for (crd, served) in known.zip(inventory.kinds.find(CRD).into_iter().cycle()) {
        progress::show(&format!("reading {}", crd.metadata.name));
        whole.extend(
            fetch(live, &inventory.texts, served, None, &crd.metadata.name).await.ok().flatten(),
        );
    }
    merge(inventory, whole);

    for object in &inventory.objects {
        let namespaces: Vec<_> = match (&object.details, object.group_and_kind()) {
            (Details::Webhooks(webhooks), _) => webhooks
                .iter()
                .filter_map(|it| it.client_config.service.as_ref()?.namespace.clone())
                .collect(),
            (_, API_SERVICE | CRD) => {
                object.links.iter().filter_map(|it| it.namespace.clone()).collect()
            }
            _ => continue,
        };
        for kind in [SERVICE, ENDPOINT_SLICE] {
            lists.extend(namespaces.iter().map(|namespace| (kind, Some(namespace.clone()))));
        }
    }
    reread(live, inventory, lists).await;
    progress::clear();
}

async fn reread(live: &Live, inventory: &mut Inventory, lists: BTreeSet<(Kind, Option<String>)>) {
    let (mut whole, count) = (Vec::new(), Cell::new(0));
    for (kind, namespace) in lists {
        let Some(served) = inventory.kinds.find(kind) else { continue };
        let namespace = namespace.as_deref();
        match list(live, &inventory.texts, served, namespace, Detail::Whole, &count).await {
            Ok(objects) => {
                whole.extend(objects);
                inventory.coverage.add(kind, namespace);
            }
            // Then its metadata could not be listed there either.
            Err(error) if is_forbidden(&error) => {}
            Err(error) => inventory.coverage.withdraw(served, Cause::Failed(describe(&error))),
        }
    }
    merge(inventory, whole);
}

/// Puts each object in the place of its earlier reading, or at the end, and returns the places.
fn merge(inventory: &mut Inventory, objects: Vec<Object>) -> Vec<usize> {
    let earlier = inventory.objects.iter().enumerate();
    let earlier: HashMap<_, _> =
        earlier.map(|(index, it)| ((&it.metadata.uid, &it.kind), index)).collect();
    let places: Vec<_> =
        objects.iter().map(|it| earlier.get(&(&it.metadata.uid, &it.kind)).copied()).collect();
    let placed = objects.into_iter().zip(places).map(|(object, place)| {
        let place = place.unwrap_or(inventory.objects.len());
        match inventory.objects.get_mut(place) {
            Some(earlier) => *earlier = object,
            None => inventory.objects.push(object),
        }
        place
    });
    placed.collect()
}

fn read(value: &Value, served: &Served, detail: Detail, texts: &Texts) -> kube::Result<Object> {
    let object = Object::read(&served.api_version(), &served.kind, value, texts);
    let object =
        if detail == Detail::Whole { object.and_then(|it| it.with_details(value)) } else { object };
    object.map_err(kube::Error::SerdeError)
}

async fn list(
    live: &Live,
    texts: &Texts,
    served: &Served,
    namespace: Option<&str>,
    detail: Detail,
    count: &Cell<usize>,
) -> kube::Result<Vec<Object>> {
    let show = || progress::show(&format!("listing {}: {} objects", served.resource, count.get()));
    let collection =
        Collection { api_version: &served.api_version(), resource: &served.resource, namespace };
    let mut objects = Vec::new();
    show();
    let keep = |page: Vec<Value>| {
        objects.extend(page.iter().map(|value| read(value, served, detail, texts)));
        count.set(count.get() + page.len());
        show();
    };
    live.list(&collection, detail, keep).await?;
    objects.into_iter().collect()
}

/// Only a kind with details is read whole, so that no Secret's data is ever fetched.
async fn fetch(
    live: &Live,
    texts: &Texts,
    served: &Served,
    namespace: Option<&str>,
    name: &str,
) -> kube::Result<Option<Object>> {
    let kind = served.group_and_kind();
    let detail =
        if kind == CRD || ALWAYS_WHOLE.contains(&kind) { Detail::Whole } else { Detail::Metadata };
    let collection =
        Collection { api_version: &served.api_version(), resource: &served.resource, namespace };
    let found = live.get::<Value>(&collection, name, detail).await?;
    found.map(|value| read(&value, served, detail, texts)).transpose()
}

/// An object's metadata as it is now, or `Some(None)` if it is gone. `None` if the cluster does not tell.
pub async fn fetch_metadata(
    live: &Live,
    inventory: &Inventory,
    kind: (&str, &str),
    namespace: &str,
    name: &str,
) -> Option<Option<Metadata>> {
    let served = inventory.kinds.find(kind)?;
    let namespace = served.namespaced.then_some(namespace);
    let found = fetch(live, &inventory.texts, served, namespace, name).await.ok()?;
    Some(found.map(|object| object.metadata))
}
