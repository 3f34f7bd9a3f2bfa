//! Manifests in a cluster's place. They may be only part of a cluster, so what they lack proves nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use owner_references_policy::{
    kinds::{built_in, conventional_plural, group_of, split_api_version},
    object::OwnerReference,
    policy::{Decision, finding::Cause},
    text::printable,
};
use ownerrefs_model::{
    Manifests,
    kinds::{Kinds, Served},
    manifest::{Document, Error},
    snapshot::{Object, Snapshot, Texts},
};

use crate::rbac_notes::RbacNotes;

#[derive(Default)]
pub struct Files {
    pub manifests: Manifests,
    pub rbac_notes: RbacNotes,
    /// The objects that could be owners.
    objects: Vec<Object>,
    texts: Texts,
    /// The places in `objects` of each name and UID.
    places: HashMap<String, Vec<usize>>,
}

impl Files {
    /// `is_assumed` says that nobody has chosen the `namespace` for the objects that name none.
    pub fn new(namespace: &str, is_assumed: bool) -> Self {
        let rbac_notes = RbacNotes::new(is_assumed.then_some(namespace));
        Self { manifests: Manifests::new(namespace), rbac_notes, ..Self::default() }
    }

    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        self.manifests.add(document)?;
        self.rbac_notes.add(document);
        // A manifest that was never stored has no UID to compare.
        if !document.text("/metadata/uid").is_empty() {
            let object = Object::read(document, &self.texts)?;
            for key in [&object.metadata.name, &object.metadata.uid] {
                self.places.entry(key.clone()).or_default().push(self.objects.len());
            }
            self.objects.push(object);
        }
        Ok(())
    }

    /// The objects that the `references` of an object in `namespace` could mean.
    pub(crate) fn owners(&self, references: &[OwnerReference], namespace: &str) -> Snapshot {
        let manifests = &self.manifests;
        let uids: HashSet<_> = references.iter().map(|it| &it.uid).collect();
        let keys: HashSet<_> = references.iter().flat_map(|it| [&it.name, &it.uid]).collect();
        let places: BTreeSet<_> =
            keys.into_iter().filter_map(|key| self.places.get(key)).flatten().collect();
        let meant: Vec<_> = places.into_iter().map(|&place| &self.objects[place]).collect();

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
                let served = Served::new(api_version, &example.kind, &resource, namespaced);
                snapshot.kinds.extend(served);
            }
        }
        for object @ Object { api_version, kind, metadata, .. } in meant {
            // Nothing says that an owner with the reference's UID is elsewhere.
            let assumed =
                if uids.contains(&metadata.uid) { namespace } else { &manifests.default_namespace };
            let namespace = object.namespace_in(&snapshot.kinds, assumed);
            let owner = Object::new([api_version, kind, namespace], metadata.clone(), &self.texts);
            snapshot.insert(owner);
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
