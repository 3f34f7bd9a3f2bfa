//! The objects of a snapshot, and the index by which they are found.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, RandomState},
    ops::Index,
};

use super::{
    coverage::Coverage,
    details::Details,
    links::Link,
    object::{Object, ObjectName},
};
use crate::{
    kinds::{
        Kinds,
        names::{CRD, NAMESPACE},
    },
    words::some_of,
};

/// An object is known by its index in [`Self::objects`].
#[derive(Default)]
pub struct Snapshot {
    pub kinds: Kinds,
    pub coverage: Coverage,
    /// Whether the objects come from a cluster. Files may be only a part of one.
    pub is_live: bool,
    pub(super) objects: Vec<Object>,
    /// The hash of each of an object's keys, with the object's index. Hashes save copying every name.
    index: BTreeSet<(u64, usize)>,
    hasher: RandomState,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Key<'a> {
    Uid(&'a str),
    NamespaceAndName(&'a str, &'a str),
    /// Two readings of one object have the same kind, namespace, name and UID.
    Identity([&'a str; 4]),
}

fn keys(Object { kind, namespace, metadata, .. }: &Object) -> [Key<'_>; 3] {
    let identity = Key::Identity([kind, namespace, &metadata.name, &metadata.uid]);
    [identity, Key::Uid(&metadata.uid), Key::NamespaceAndName(namespace, &metadata.name)]
}

impl Extend<Object> for Snapshot {
    fn extend<I: IntoIterator<Item = Object>>(&mut self, objects: I) {
        objects.into_iter().for_each(|object| _ = self.insert(object));
    }
}

impl Index<usize> for Snapshot {
    type Output = Object;

    fn index(&self, index: usize) -> &Object {
        &self.objects[index]
    }
}

impl Snapshot {
    pub fn live() -> Self {
        Self { is_live: true, ..Self::default() }
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Each object with its index.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.objects.iter().enumerate()
    }

    pub fn name(&self, index: usize) -> ObjectName {
        self[index].name()
    }

    /// The first few of these objects, in words.
    pub fn names(&self, objects: impl IntoIterator<Item = usize>) -> String {
        some_of(objects.into_iter().map(|index| self.name(index)))
    }

    /// The objects that have the UIDs in an object's references.
    pub fn owners(&self, object: &Object) -> impl Iterator<Item = usize> {
        object.references().iter().filter_map(|reference| self.with_uid(&reference.uid))
    }

    pub fn into_objects(self) -> Vec<Object> {
        self.objects
    }

    /// Puts an object in the place of its earlier reading, or else at the end. Returns its index.
    pub fn insert(&mut self, object: Object) -> usize {
        let Some(index) = self.earlier_reading(&object) else { return self.push(object) };
        self.objects[index] = object;
        index
    }

    pub(super) fn earlier_reading(&self, object: &Object) -> Option<usize> {
        let [identity, ..] = keys(object);
        self.with_key(identity).next()
    }

    pub(super) fn push(&mut self, object: Object) -> usize {
        self.objects.push(object);
        self.add_keys(self.objects.len() - 1);
        self.objects.len() - 1
    }

    pub(super) fn add_keys(&mut self, index: usize) {
        self.index.extend(keys(&self.objects[index]).map(|key| (self.hasher.hash_one(key), index)));
    }

    pub(super) fn with_key(&self, key: Key) -> impl Iterator<Item = usize> {
        let hash = self.hasher.hash_one(key);
        let candidates = self.index.range((hash, 0)..=(hash, usize::MAX)).map(|&(_, index)| index);
        candidates.filter(move |&index| keys(&self.objects[index]).contains(&key))
    }

    /// The first object that has this UID, wherever it is.
    pub fn with_uid(&self, uid: &str) -> Option<usize> {
        self.with_key(Key::Uid(uid)).next().filter(|_| !uid.is_empty())
    }

    /// `namespace` is empty for a cluster-scoped kind.
    pub fn find(&self, kind: (&str, &str), namespace: &str, name: &str) -> Option<usize> {
        self.with_key(Key::NamespaceAndName(namespace, name)).find(|&it| self.objects[it].is(kind))
    }

    pub fn follow(&self, from: &Object, link: &Link) -> Option<usize> {
        let namespace = link.namespace.as_deref().unwrap_or(&from.namespace);
        self.find(link.kind, namespace, &link.name).or_else(|| self.find(link.kind, "", &link.name))
    }

    /// Gives the object `index` the dependencies that it will have once its `newer` manifest is applied.
    pub fn foresee(&mut self, index: usize, newer: Object) {
        let object = &mut self.objects[index];
        object.needs = newer.needs;
        if matches!(newer.details, Details::Webhooks(_)) {
            object.details = newer.details;
        }
    }

    pub fn namespace_of(&self, object: &Object) -> Option<usize> {
        self.find(NAMESPACE, "", &object.namespace)
    }

    pub fn crd_of(&self, object: &Object) -> Option<usize> {
        self.find(CRD, "", &self.kinds.find(object.group_and_kind())?.full_name())
    }
}
