//! Manifests as [`Owners`].

use std::{collections::BTreeSet, slice};

use owner_references_policy::{Decision, kinds::Mapping, object::OwnerReference};
use ownerrefs_check::{Candidates, undefined_kinds};
use ownerrefs_model::{
    Manifests,
    manifest::{Document, Error},
};

use super::owners::{Found, Owners, StoredObject};

/// Manifests, with those that could be owners.
pub struct Files {
    /// They answer the policy's questions.
    pub manifests: Manifests,
    candidates: Candidates,
}

impl Files {
    /// A cluster with only the defaults.
    pub fn new(default_namespace: &str) -> Self {
        Self { manifests: Manifests::new(default_namespace), candidates: Candidates::default() }
    }

    /// Adds one object.
    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        self.manifests.add(document)?;
        self.candidates.add(document)
    }

    /// The owners' kinds that count as not served only because the files lack their definitions.
    pub fn undefined_kinds(&self, decision: &Decision) -> BTreeSet<String> {
        undefined_kinds(&self.manifests, &decision.into())
    }
}

impl Owners for Files {
    async fn mapping(&self, reference: &OwnerReference) -> Result<Option<Mapping>, String> {
        let snapshot = self.candidates.snapshot(&self.manifests, slice::from_ref(reference), "");
        Ok(snapshot.kinds.mapping(&reference.api_version, &reference.kind))
    }

    async fn by_name(
        &self,
        owner: &OwnerReference,
        _: &Mapping,
        namespace: &str,
    ) -> Result<Found, String> {
        let snapshot = self.candidates.snapshot(&self.manifests, slice::from_ref(owner), namespace);
        let found = snapshot.named_by(owner, namespace).map(|index| &snapshot.objects()[index]);
        Ok(found.map_or(Found::Unknown, |object| Found::Object(object.metadata.clone())))
    }

    async fn by_uid(&self, reference: &OwnerReference, _: &Mapping) -> Option<StoredObject> {
        let object = self.candidates.objects.iter().rfind(|it| it.metadata.uid == reference.uid)?;
        let [group, kind, namespace] =
            [object.group(), &object.kind, &object.namespace].map(Into::into);
        Some(StoredObject { group, kind, namespace, metadata: object.metadata.clone() })
    }
}
