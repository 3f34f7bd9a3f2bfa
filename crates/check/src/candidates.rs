//! Owners among manifests. These may be only part of a cluster, so what they lack proves nothing.

use std::collections::{BTreeSet, HashSet};

use owner_references_policy::{
    kinds::{built_in, conventional_plural, group_of, split_api_version},
    object::OwnerReference,
    policy::{Decision, finding::Cause},
    words::printable,
};
use ownerrefs_model::{
    Manifests,
    kinds::{Kinds, Served},
    manifest::{Document, Error},
    snapshot::{Object, Snapshot, Texts},
};

/// The objects that could be owners.
#[derive(Default)]
pub struct Candidates {
    pub objects: Vec<Object>,
    texts: Texts,
}

impl Candidates {
    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        // A manifest that was never stored has no UID to compare.
        if !document.text("/metadata/uid").is_empty() {
            self.objects.push(Object::read(document, &self.texts)?);
        }
        Ok(())
    }

    /// The objects that the `references` of an object in `namespace` could mean.
    pub fn snapshot(
        &self,
        manifests: &Manifests,
        references: &[OwnerReference],
        namespace: &str,
    ) -> Snapshot {
        let names: HashSet<_> = references.iter().map(|it| &it.name).collect();
        let uids: HashSet<_> = references.iter().map(|it| &it.uid).collect();
        let is_meant =
            |it: &&Object| names.contains(&it.metadata.name) || uids.contains(&it.metadata.uid);
        let meant: Vec<_> = self.objects.iter().filter(is_meant).collect();

        let mut snapshot = Snapshot::default();
        snapshot.kinds = Kinds::with_definitions(&manifests.catalog);
        // A stored object shows the scope of its kind, even without the CustomResourceDefinition.
        for reference @ OwnerReference { api_version, kind, .. } in references {
            if snapshot.kinds.mapping(api_version, kind).is_none()
                && could_be_defined_elsewhere(manifests, api_version, kind)
                && let Some(example) = meant.iter().find(|it| it.is_named_by(reference))
            {
                let (resource, namespaced) =
                    (conventional_plural(kind), !example.namespace.is_empty());
                snapshot.kinds.extend(Served::new(
                    api_version,
                    &example.kind,
                    &resource,
                    namespaced,
                ));
            }
        }
        for object @ Object { api_version, kind, metadata, .. } in meant {
            let namespace = match &*object.namespace {
                _ if snapshot
                    .kinds
                    .find(object.group_and_kind())
                    .is_some_and(|it| !it.namespaced) =>
                {
                    ""
                }
                // Nothing says that this owner is elsewhere.
                "" if uids.contains(&metadata.uid) => namespace,
                "" => &manifests.default_namespace,
                stated => stated,
            };
            snapshot.insert(Object::new(
                api_version,
                kind,
                namespace,
                metadata.clone(),
                &self.texts,
            ));
        }
        snapshot
    }
}

/// The owners' kinds that count as not served only because the manifests lack their
/// CustomResourceDefinitions, such as `Database.example.com`.
pub fn undefined_kinds(manifests: &Manifests, decision: &Decision) -> BTreeSet<String> {
    let findings = decision.findings.iter().map(|(_, finding)| finding);
    let not_served = findings.filter(|finding| matches!(finding.cause, Cause::KindNotServed(_)));
    not_served
        .filter_map(|finding| finding.owners())
        .filter(|owners| could_be_defined_elsewhere(manifests, &owners.api_version, &owners.kind))
        .map(|owners| printable(&format!("{}.{}", owners.kind, group_of(&owners.api_version)), 320))
        .collect()
}

fn could_be_defined_elsewhere(manifests: &Manifests, api_version: &str, kind: &str) -> bool {
    let Some((group, version)) = split_api_version(api_version) else { return false };
    let mut definitions = manifests.catalog.definitions.values();
    group.contains('.')
        && !kind.is_empty()
        && !built_in::is_complete_for(group, version)
        && !definitions.any(|it| it.group == group && it.kind.eq_ignore_ascii_case(kind))
}
