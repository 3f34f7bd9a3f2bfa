//! Manifests as evidence. They may be only part of a cluster, so what they lack proves nothing.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use owner_references_policy::{
    Decision,
    finding::Cause,
    kinds::{Mapping, built_in, conventional_plural, group_of, split_api_version},
    object::OwnerReference,
    words::printable,
};

use super::{Found, Owners, StoredObject};
use crate::{
    Manifests,
    manifest::{Document, Error},
};

/// Manifests, with an index of those that could be owners.
pub struct Files {
    /// They answer the policy's questions.
    pub manifests: Manifests,
    /// Dumps of different times can hold several objects of one name.
    by_name: HashMap<String, Vec<Rc<StoredObject>>>,
    by_uid: HashMap<String, Rc<StoredObject>>,
}

impl Files {
    /// A cluster with only the defaults.
    pub fn new(default_namespace: &str) -> Self {
        let manifests = Manifests::new(default_namespace);
        Self { manifests, by_name: HashMap::new(), by_uid: HashMap::new() }
    }

    /// Adds one object.
    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        self.manifests.add(document)?;
        // A manifest that was never stored has no UID to compare.
        if document.text("/metadata/uid").is_empty() {
            return Ok(());
        }
        let mut object = StoredObject {
            group: group_of(document.text("/apiVersion")).into(),
            kind: document.text("/kind").into(),
            namespace: document.text("/metadata/namespace").into(),
            metadata: document.parse("/metadata")?,
        };
        object.metadata.owner_references = Vec::new();
        let object = Rc::new(object);
        self.by_name.entry(object.metadata.name.clone()).or_default().push(object.clone());
        self.by_uid.insert(object.metadata.uid.clone(), object);
        Ok(())
    }

    /// The owners' kinds that count as not served only because the files lack their
    /// CustomResourceDefinitions, such as `Database.example.com`.
    pub fn undefined_kinds(&self, decision: &Decision) -> BTreeSet<String> {
        let findings = decision.findings.iter().map(|(_, finding)| finding);
        let not_served =
            findings.filter(|finding| matches!(finding.cause, Cause::KindNotServed(_)));
        not_served
            .filter_map(|finding| finding.owners())
            .filter(|owners| self.could_be_defined_elsewhere(&owners.api_version, &owners.kind))
            .map(|owners| {
                printable(&format!("{}.{}", owners.kind, group_of(&owners.api_version)), 320)
            })
            .collect()
    }

    fn could_be_defined_elsewhere(&self, api_version: &str, kind: &str) -> bool {
        let Some((group, version)) = split_api_version(api_version) else { return false };
        let mut definitions = self.manifests.catalog.definitions.values();
        group.contains('.')
            && !kind.is_empty()
            && !built_in::is_complete_for(group, version)
            && !definitions.any(|it| it.group == group && it.kind.eq_ignore_ascii_case(kind))
    }

    /// The objects of the reference's kind and name, in any namespace.
    fn namesakes(&self, reference: &OwnerReference) -> impl Iterator<Item = &StoredObject> {
        let named = self.by_name.get(&reference.name).into_iter().flatten().map(Rc::as_ref);
        named.filter(|object| {
            object.kind.eq_ignore_ascii_case(&reference.kind)
                && object.group == group_of(&reference.api_version)
        })
    }
}

impl Owners for Files {
    async fn mapping(&self, reference: &OwnerReference) -> Result<Option<Mapping>, String> {
        let OwnerReference { api_version, kind, .. } = reference;
        Ok(self.manifests.catalog.mapping(api_version, kind).or_else(|| {
            // A stored object shows the scope of its kind, even without the CustomResourceDefinition.
            let example = self.namesakes(reference).next()?;
            let namespaced = !example.namespace.is_empty();
            Mapping::of(kind, &example.kind, &conventional_plural(kind), namespaced)
                .filter(|_| self.could_be_defined_elsewhere(api_version, kind))
        }))
    }

    async fn by_name(
        &self,
        reference: &OwnerReference,
        mapping: &Mapping,
        namespace: &str,
    ) -> Result<Found, String> {
        let is_owner = |object: &StoredObject| object.metadata.uid == reference.uid;
        let in_place = self.namesakes(reference).filter(|object| match &*object.namespace {
            _ if !mapping.namespaced => true,
            "" => is_owner(object) || namespace == self.manifests.default_namespace,
            stated => stated == namespace,
        });
        let best = in_place.max_by_key(|object| is_owner(object));
        Ok(best.map_or(Found::Unknown, |object| Found::Object(object.metadata.clone())))
    }

    async fn by_uid(&self, reference: &OwnerReference, _: &Mapping) -> Option<StoredObject> {
        self.by_uid.get(&reference.uid).map(|object| StoredObject::clone(object))
    }
}
