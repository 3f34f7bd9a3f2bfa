//! The blocking references that a cluster has stored. Of each object, only the metadata is read.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds, Served, names::EVENT},
    rbac::GROUP,
    snapshot::{Gap, Unread},
    words::some_of,
};

use super::stored::{self, Likeness, Stored};
use crate::sources::cluster::{Lists, Reader};

pub struct Observed {
    pub stored: Stored,
    /// The resources that have at least one object.
    pub in_use: HashSet<GroupResource>,
    /// Whether every resource could be listed.
    pub is_complete: bool,
}

/// Adds the served kinds to `kinds`, and lists them all.
pub async fn observe(
    reader: &Reader,
    kinds: &mut Kinds,
    notes: &mut Vec<String>,
) -> Result<Observed> {
    let (mut snapshot, mut listable) = reader.discover().await?;
    // Events are many, and block nothing.
    listable.retain(|it| it.group_and_kind() != EVENT);
    reader.list_all(&mut snapshot, &listable, Lists::default()).await;
    for served in snapshot.kinds.all() {
        if kinds.get(&served.group_resource()).is_none() {
            kinds.add(Served { has_status: Some(true), ..served.clone() });
        }
    }

    let coverage = &snapshot.coverage;
    ensure!(
        coverage.listed().any(|group| group != GROUP),
        "nothing but RBAC could be listed: --live needs `list` in all namespaces to see references"
    );
    notes.extend(coverage.discovery_in_words());
    let mut forbidden = Vec::new();
    for Gap { kind, cause } in &coverage.gaps {
        match cause {
            Unread::Failed(cause) => {
                notes.push(format!("could not list {}: {cause}", kind.full_name()))
            }
            _ => forbidden.push(kind.full_name()),
        }
    }
    if !forbidden.is_empty() {
        let names = some_of(forbidden);
        notes.push(format!("not allowed to list, so their references were not seen: {names}"));
    }

    let resources: HashMap<_, _> =
        listable.iter().map(|it| (it.group_and_kind(), it.group_resource())).collect();
    let (mut stored, mut in_use) = (Stored::new(), HashSet::new());
    for object in snapshot.objects() {
        let resource = &resources[&object.group_and_kind()];
        in_use.insert(resource.clone());
        for reference in object.metadata.owner_references.iter().filter(|it| it.is_blocking()) {
            let likeness = Likeness {
                dependent: resource.clone(),
                owner: kinds.resource(&reference.api_version, &reference.kind),
                namespace: object.namespace.to_string(),
                // Kubernetes has the same name for a field manager that gives none.
                manager: object.manager_of_reference(reference).unwrap_or("unknown").into(),
            };
            stored::add(
                &mut stored,
                likeness,
                (&object.name(), None),
                (&reference.kind, &reference.name),
            );
        }
    }
    Ok(Observed { stored, in_use, is_complete: coverage.is_complete() })
}
