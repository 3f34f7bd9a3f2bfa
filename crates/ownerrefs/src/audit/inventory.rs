//! What an audit keeps of each object, and of the kinds.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use owner_references_policy::{
    kinds::{Mapping, group_of, owner_api, split_api_version},
    object::Metadata,
    request::pod::Pod,
};
use ownerrefs_offline::manifest::Location;

use crate::report::{Entry, Likelihood, ObjectName};

pub struct Object {
    pub api_version: Rc<str>,
    pub kind: Rc<str>,
    /// Empty if the object is cluster-scoped, or its scope is not known.
    pub namespace: Rc<str>,
    pub metadata: Metadata,
    /// Of a StatefulSet.
    pub claim_templates: Vec<Metadata>,
    /// Of a Pod that may use a PVC.
    pub pod: Option<Box<Pod>>,
    pub location: Option<Location>,
}

impl Object {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        *self.kind == *kind && self.group() == group
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn name(&self) -> ObjectName {
        let [api_version, kind, namespace] =
            [&self.api_version, &self.kind, &self.namespace].map(ToString::to_string);
        ObjectName { api_version, kind, namespace, name: self.metadata.name.clone() }
    }

    pub fn entry(&self, rule: &'static str, likelihood: Likelihood, message: String) -> Entry {
        Entry {
            object: Some(self.name()),
            ..Entry::new(rule, likelihood, message, self.location.clone())
        }
    }
}

struct Served {
    version: String,
    kind: String,
    resource: String,
    namespaced: bool,
}

#[derive(Default)]
pub struct Inventory {
    pub objects: Vec<Object>,
    /// Whether the objects come from a cluster. Files may be only a part of one.
    pub is_live: bool,
    /// The only namespace to report on.
    pub only: Option<String>,
    /// The groups and lower-case kinds whose objects are here.
    pub listed: HashSet<(String, String)>,
    /// The `apiVersion`s whose kinds could not be discovered.
    pub undiscovered: HashSet<String>,
    /// Everything that is served, by API group.
    served: HashMap<String, Vec<Served>>,
    texts: HashSet<Rc<str>>,
}

impl Inventory {
    pub fn new(is_live: bool, only: Option<&str>) -> Self {
        Self { is_live, only: only.map(Into::into), ..Self::default() }
    }

    /// One copy of a text that many objects share.
    pub fn shared(&mut self, text: &str) -> Rc<str> {
        if let Some(shared) = self.texts.get(text) {
            return shared.clone();
        }
        let shared: Rc<str> = text.into();
        self.texts.insert(shared.clone());
        shared
    }

    pub fn add(
        &mut self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        metadata: Metadata,
    ) -> &mut Object {
        let [api_version, kind, namespace] =
            [api_version, kind, namespace].map(|text| self.shared(text));
        self.objects.push_mut(Object {
            api_version,
            kind,
            namespace,
            metadata,
            claim_templates: Vec::new(),
            pod: None,
            location: None,
        })
    }

    pub fn serve(&mut self, api_version: &str, kind: &str, resource: &str, namespaced: bool) {
        let Some((group, version)) = split_api_version(api_version) else { return };
        let [version, kind, resource] = [version, kind, resource].map(String::from);
        self.served.entry(group.into()).or_default().push(Served {
            version,
            kind,
            resource,
            namespaced,
        });
    }

    fn serving(&self, api_version: &str) -> impl Iterator<Item = &Served> {
        let api = owner_api(api_version);
        let in_group = api.and_then(|(group, _)| self.served.get(group)).into_iter().flatten();
        let version = api.and_then(|(_, version)| version);
        in_group.filter(move |served| version.is_none_or(|version| version == served.version))
    }

    /// How the garbage collector maps an owner's kind.
    pub fn mapping(&self, api_version: &str, kind: &str) -> Option<Mapping> {
        let served = self.serving(api_version);
        Mapping::among(kind, served.map(|it| (&*it.kind, &*it.resource, it.namespaced)))
    }

    /// A version in which `resource` can be read, as a reference's `api_version` may name none.
    pub fn version_of(&self, api_version: &str, resource: &str) -> Option<&str> {
        Some(&self.serving(api_version).find(|served| served.resource == resource)?.version)
    }

    pub fn is_reported(&self, object: &Object) -> bool {
        self.only.as_deref().is_none_or(|only| {
            *object.namespace == *only
                || (object.is("", "Namespace") && object.metadata.name == only)
        })
    }

    pub fn reported(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| self.is_reported(object))
    }
}

/// The key of [`Inventory::listed`].
pub fn group_kind(api_version: &str, kind: &str) -> (String, String) {
    (group_of(api_version).into(), kind.to_ascii_lowercase())
}
