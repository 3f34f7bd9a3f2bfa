//! Reads the blocking references that a cluster has stored. Of each object, it reads only the metadata.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use owner_references_policy::{kinds::group_of, object::OwnerReference};
use ownerrefs_kube::{Collection, Detail, Live, describe, is_forbidden};
use ownerrefs_offline::{catalog::Definition, rbac::GROUP};
use serde::Deserialize;
use serde_json::Value;

use super::{
    kinds::{Kinds, Resource},
    stored::{self, Likeness, Stored},
};
use crate::{
    discovery, progress,
    report::{ObjectName, some_of},
};

pub struct Snapshot {
    pub stored: Stored,
    /// The resources that have at least one object.
    pub in_use: HashSet<Resource>,
    /// Whether every resource could be listed.
    pub is_complete: bool,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    owner_references: Vec<OwnerReference>,
    managed_fields: Vec<Manager>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manager {
    manager: String,
    #[serde(rename = "fieldsV1")]
    fields: ManagedFields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManagedFields {
    #[serde(rename = "f:metadata")]
    metadata: Value,
}

/// Adds the served kinds to `kinds`, and lists them all.
pub async fn snapshot(live: &Live, kinds: &mut Kinds, notes: &mut Vec<String>) -> Result<Snapshot> {
    let noted = notes.len();
    let listable = discover(live, kinds, notes).await?;
    let (mut stored, mut in_use, mut forbidden) = (Stored::new(), HashSet::new(), Vec::new());
    for (api_version, kind, resource) in &listable {
        let collection = Collection { api_version, resource: &resource.plural, namespace: None };
        let keep = |page: Vec<Item>| {
            for Item { metadata } in page {
                in_use.insert(resource.clone());
                let (namespace, name) = (metadata.namespace.clone(), metadata.name.clone());
                let object = ObjectName {
                    api_version: api_version.clone(),
                    kind: kind.clone(),
                    namespace,
                    name,
                };
                for reference in metadata.owner_references.iter().filter(|it| it.is_blocking()) {
                    let likeness = Likeness {
                        dependent: resource.clone(),
                        owner: kinds.resource(&reference.api_version, &reference.kind),
                        namespace: metadata.namespace.clone(),
                        manager: metadata.manager_of(reference).into(),
                    };
                    stored::add(
                        &mut stored,
                        likeness,
                        (&object, None),
                        (&reference.kind, &reference.name),
                    );
                }
            }
        };
        let name =
            format!("{}.{}", resource.plural, resource.group).trim_end_matches('.').to_owned();
        progress::show(&format!("listing {name}"));
        match live.list(&collection, Detail::Metadata, keep).await {
            Ok(()) => {}
            Err(error) if is_forbidden(&error) => forbidden.push(name),
            Err(error) => notes.push(format!("could not list {name}: {}", describe(&error))),
        }
    }
    progress::clear();
    ensure!(
        listable.iter().filter(|(.., resource)| resource.group != GROUP).count() > forbidden.len(),
        "nothing but RBAC could be listed: --live needs `list` in all namespaces to see references"
    );
    if !forbidden.is_empty() {
        notes.push(format!(
            "not allowed to list, so their references were not seen: {}",
            some_of(forbidden)
        ));
    }
    Ok(Snapshot { stored, in_use, is_complete: notes.len() == noted })
}

/// The `apiVersion`, kind and resource of all that is stored, in its preferred version.
async fn discover(
    live: &Live,
    kinds: &mut Kinds,
    notes: &mut Vec<String>,
) -> Result<Vec<(String, String, Resource)>> {
    let discovery = discovery::discover(live).await?;
    notes.extend(discovery::in_words(&discovery.failed));
    for (api_version, found) in &discovery.served {
        let group = group_of(api_version);
        if kinds.get(&Resource::new(group, &found.name)).is_none() {
            kinds.define(&Definition {
                group: group.into(),
                kind: found.kind.clone(),
                plural: found.name.clone(),
                namespaced: found.namespaced,
                versions: Vec::new(),
                has_status: true,
            });
        }
    }
    // Events are many, and block nothing.
    let stored = discovery
        .stored()
        .into_iter()
        .filter(|(api_version, it)| (*api_version, &*it.name) != ("v1", "events"));
    let listable = stored.map(|(api_version, found)| {
        (api_version.into(), found.kind.clone(), Resource::new(group_of(api_version), &found.name))
    });
    Ok(listable.collect())
}

impl Metadata {
    /// The field manager that set `reference`, or `unknown`, as Kubernetes calls one without a name.
    fn manager_of(&self, reference: &OwnerReference) -> &str {
        let key = format!("k:{}", serde_json::json!({"uid": reference.uid}));
        let mut managers = self.managed_fields.iter();
        let setter =
            managers.find(|it| it.fields.metadata["f:ownerReferences"].get(&key).is_some());
        setter.map_or("unknown", |setter| &setter.manager)
    }
}
