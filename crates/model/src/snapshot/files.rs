//! A snapshot of manifests, such as the output of `kubectl get -o yaml`.

use std::collections::BTreeMap;

use owner_references_policy::kinds::{OwnerKind, conventional_plural, group_of};

use super::{Object, Snapshot, Texts};
use crate::{
    cluster::Manifests,
    kinds::{Kinds, Served},
    manifest::{Document, Error},
};

/// The groups in which the policy looks when it judges a reference.
const POLICY_READS: [&str; 3] =
    ["rbac.authorization.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"];

/// The manifests that have been read so far.
pub struct Dump {
    snapshot: Snapshot,
    manifests: Manifests,
    texts: Texts,
}

impl Dump {
    pub fn new(default_namespace: &str) -> Self {
        let (snapshot, texts) = Default::default();
        Self { snapshot, manifests: Manifests::new(default_namespace), texts }
    }

    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        let object = Object::read(document, &self.texts)?;
        if POLICY_READS.contains(&object.group()) {
            self.manifests.add(document)?;
        }
        // Dumps overlap.
        if !object.metadata.uid.is_empty() && self.snapshot.earlier_reading(&object).is_some() {
            return Ok(());
        }
        self.snapshot.push(object.with_details(document)?);
        Ok(())
    }

    /// The snapshot, and the roles and definitions that answer the policy in a cluster's place.
    pub fn finish(mut self, owner_kinds: &[OwnerKind]) -> (Snapshot, Manifests) {
        self.learn_kinds(owner_kinds);
        let snapshot = &mut self.snapshot;
        for index in 0..snapshot.objects.len() {
            let object = &mut snapshot.objects[index];
            let namespace = object.namespace_in(&snapshot.kinds, &self.manifests.default_namespace);
            if *object.namespace != *namespace {
                object.namespace = self.texts.shared(namespace);
                snapshot.add_keys(index);
            }
        }
        (self.snapshot, self.manifests)
    }

    fn learn_kinds(&mut self, owner_kinds: &[OwnerKind]) {
        let Snapshot { kinds, objects, coverage, .. } = &mut self.snapshot;
        *kinds = Kinds::with_definitions(&self.manifests.catalog);
        for OwnerKind { api_version, kind, resource, namespaced } in owner_kinds {
            kinds.extend(Served::new(api_version, kind, resource, *namespaced));
        }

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
                let resource = conventional_plural(kind);
                kinds.extend(Served::new(api_version, kind, &resource, namespaced));
            }
        }
    }
}
