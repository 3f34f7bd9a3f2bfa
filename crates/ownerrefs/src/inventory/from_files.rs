//! An inventory of manifests, such as the output of `kubectl get -o yaml`.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use owner_references_policy::{
    Settings,
    kinds::{built_in, conventional_plural, group_of},
    words::quoted,
};
use ownerrefs_offline::Manifests;

use super::{
    Inventory, Object, Target,
    details::Fields,
    kinds::{CRD, Served, short_names},
};
use crate::{arguments::Common, input, report::some_of};

pub fn gather(
    common: &Common,
    settings: &Settings,
    target: Option<&Target>,
    inventory: &mut Inventory,
    notes: &mut Vec<String>,
) -> Result<Manifests> {
    let mut manifests = Manifests::new(common.default_namespace());
    let (mut seen, mut other_names) = (HashSet::new(), HashMap::new());
    let count = input::read_objects(&common.from, notes, |document| {
        let (api_version, kind) = (document.text("/apiVersion"), document.text("/kind"));
        if ["rbac.authorization.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"]
            .contains(&group_of(api_version))
        {
            manifests.add(&document)?;
        }
        let object = Object::read(api_version, kind, &document, &inventory.texts)?;
        let metadata = &object.metadata;
        // Dumps overlap.
        if !metadata.uid.is_empty()
            && !seen.insert([kind, &object.namespace, &metadata.name, &metadata.uid].join("/"))
        {
            return Ok(());
        }
        if object.is(CRD) {
            let mut names: Vec<String> = document.or_default("/spec/names/shortNames")?;
            names.extend(document.or_default::<Option<String>>("/spec/names/singular")?);
            other_names.insert(metadata.name.clone(), names);
        }
        let mut object = object.with_details(&document)?;
        object.location = Some(document.location);
        inventory.objects.push(object);
        Ok(())
    })?;
    ensure!(count > 0, "the input holds no Kubernetes object");
    learn_kinds(inventory, &manifests, settings, &other_names);
    fill_in_namespaces(inventory, common.default_namespace());
    if let Some(only) = &inventory.only {
        let is_there = inventory.objects.iter().any(|object| object.belongs_to(only));
        ensure!(is_there, "the files hold nothing of namespace {}", quoted(only, 63));
    }
    inventory.target = target.map(|target| find(inventory, target, common)).transpose()?;
    Ok(manifests)
}

fn learn_kinds(
    inventory: &mut Inventory,
    manifests: &Manifests,
    settings: &Settings,
    other_names: &HashMap<String, Vec<String>>,
) {
    let Inventory { kinds, objects, coverage, .. } = inventory;
    for api in built_in::apis() {
        kinds.extend(api.kinds.iter().filter_map(|it| {
            let other_names = short_names(it.resource).iter().map(|&name| name.into()).collect();
            let served = Served::new(&api.api_version(), it.kind, it.resource, it.namespaced)?;
            Some(Served { other_names, ..served })
        }));
    }
    for (name, crd) in &manifests.catalog.definitions {
        kinds.defined.insert((crd.group.clone(), crd.kind.to_ascii_lowercase()));
        kinds.extend(crd.versions.iter().filter_map(|version| {
            let api_version = format!("{}/{version}", crd.group);
            let served = Served::new(&api_version, &crd.kind, &crd.plural, crd.namespaced)?;
            Some(Served {
                other_names: other_names.get(name).cloned().unwrap_or_default(),
                ..served
            })
        }));
    }
    let listed = settings.owner_kinds.iter();
    kinds.extend(
        listed.filter_map(|it| Served::new(&it.api_version, &it.kind, &it.resource, it.namespaced)),
    );

    // Without its CRD, an object shows that its kind is served.
    let mut present = BTreeMap::new();
    for object in objects.iter() {
        *present.entry((&*object.api_version, &*object.kind)).or_insert(false) |=
            !object.namespace.is_empty() || object.metadata.uid.is_empty();
    }
    for ((api_version, kind), namespaced) in present {
        let group_and_kind = (group_of(api_version), kind);
        coverage.add(group_and_kind, None);
        if kinds.mapping(api_version, kind).is_none() && !kinds.has_crd(group_and_kind) {
            kinds.extend(Served::new(api_version, kind, &conventional_plural(kind), namespaced));
        }
    }
}

fn fill_in_namespaces(inventory: &mut Inventory, default: &str) {
    let (default, none) = (inventory.texts.shared(default), inventory.texts.shared(""));
    for object in &mut inventory.objects {
        match inventory.kinds.find(object.group_and_kind()) {
            Some(served) if !served.namespaced => object.namespace = none.clone(),
            _ if object.namespace.is_empty() => object.namespace = default.clone(),
            _ => {}
        }
    }
}

/// Files have no context, so without `-n` the object may be in any one namespace.
fn find(inventory: &Inventory, target: &Target, common: &Common) -> Result<usize> {
    let kinds = target.kinds(&inventory.kinds, "Kubernetes or in the files")?;
    let namespace = common.only_namespace();
    for served in &kinds {
        let found = inventory.objects.iter().enumerate().filter(|(_, object)| {
            object.metadata.name == target.name
                && object.group_and_kind() == served.group_and_kind()
                && (!served.namespaced || namespace.is_none_or(|it| *object.namespace == *it))
        });
        let found: BTreeMap<_, _> = found.map(|(index, it)| (&*it.namespace, index)).collect();
        ensure!(
            found.len() <= 1,
            "there is {} in several namespaces: name one of {} with -n",
            target.in_words(served, None),
            some_of(found.keys().map(|namespace| quoted(namespace, 63)))
        );
        if let Some(index) = found.into_values().next() {
            return Ok(index);
        }
    }
    let served = &kinds[0];
    bail!(
        "the files do not hold {}",
        target.in_words(served, namespace.filter(|_| served.namespaced))
    )
}
