//! An inventory of manifests, such as the output of `kubectl get -o yaml`.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use owner_references_policy::{
    Settings,
    kinds::{built_in, conventional_plural},
    object::{Metadata, StatefulSetSpec},
};
use ownerrefs_offline::Manifests;

use super::inventory::{Inventory, group_kind};
use crate::{arguments::Common, input};

pub fn gather(
    common: &Common,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<(Inventory, Manifests)> {
    let mut inventory = Inventory::new(false, common.namespace.as_deref());
    let mut manifests = Manifests::new(common.default_namespace());
    let mut seen = HashSet::new();
    let count = input::read_objects(&common.from, notes, |document| {
        let (api_version, kind) = (document.text("/apiVersion"), document.text("/kind"));
        if ["rbac.authorization.k8s.io/", "apiextensions.k8s.io/", "apiregistration.k8s.io/"]
            .iter()
            .any(|group| api_version.starts_with(group))
        {
            manifests.add(&document)?;
        }
        let metadata: Metadata = document.parse::<Option<_>>("/metadata")?.unwrap_or_default();
        let namespace = document.text("/metadata/namespace");
        // Dumps overlap.
        if !metadata.uid.is_empty()
            && !seen.insert([kind, namespace, &metadata.name, &metadata.uid].join("/"))
        {
            return Ok(());
        }
        let object = inventory.add(api_version, kind, namespace, metadata);
        if document.is("apps", "StatefulSet") {
            object.claim_templates = document
                .parse::<Option<StatefulSetSpec>>("/spec")?
                .unwrap_or_default()
                .into_claim_templates();
        } else if document.is("", "Pod") && document.value["spec"]["volumes"].is_array() {
            object.pod = Some(document.parse("")?);
        }
        object.location = Some(document.location);
        Ok(())
    })?;
    ensure!(count > 0, "the input holds no Kubernetes object");
    learn_kinds(&mut inventory, &manifests, settings);
    fill_in_namespaces(&mut inventory, common.default_namespace());
    Ok((inventory, manifests))
}

fn learn_kinds(inventory: &mut Inventory, manifests: &Manifests, settings: &Settings) {
    for owner in &settings.owner_kinds {
        inventory.serve(&owner.api_version, &owner.kind, &owner.resource, owner.namespaced);
    }
    for (api, kind) in
        built_in::apis().flat_map(|api| api.kinds.iter().map(move |kind| (api, kind)))
    {
        inventory.serve(&api.api_version(), kind.kind, kind.resource, kind.namespaced);
    }
    for definition in manifests.catalog.definitions.values() {
        for version in &definition.versions {
            inventory.serve(
                &format!("{}/{version}", definition.group),
                &definition.kind,
                &definition.plural,
                definition.namespaced,
            );
        }
    }
    // An object shows that its kind is served, even without the definition.
    let mut present = BTreeMap::new();
    for object in &inventory.objects {
        *present.entry((object.api_version.clone(), object.kind.clone())).or_insert(false) |=
            !object.namespace.is_empty() || object.metadata.uid.is_empty();
    }
    for ((api_version, kind), namespaced) in present {
        inventory.listed.insert(group_kind(&api_version, &kind));
        if inventory.mapping(&api_version, &kind).is_none() {
            inventory.serve(&api_version, &kind, &conventional_plural(&kind), namespaced);
        }
    }
}

fn fill_in_namespaces(inventory: &mut Inventory, default: &str) {
    let (default, none) = (inventory.shared(default), inventory.shared(""));
    let mut objects = std::mem::take(&mut inventory.objects);
    for object in &mut objects {
        match inventory.mapping(&object.api_version, &object.kind) {
            Some(mapping) if !mapping.namespaced => object.namespace = none.clone(),
            _ if object.namespace.is_empty() => object.namespace = default.clone(),
            _ => {}
        }
    }
    inventory.objects = objects;
}
