//! The resources that are known to exist, indexed for the questions that `lint` asks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use owner_references_policy::{
    cluster::Access,
    kinds::{built_in, conventional_plural, split_api_version},
};
use ownerrefs_offline::catalog::Definition;

/// A resource, as RBAC names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub group: String,
    pub plural: String,
}

impl Resource {
    pub fn new(group: &str, plural: &str) -> Self {
        Self { group: group.into(), plural: plural.into() }
    }

    pub fn of(access: &Access) -> Self {
        Self::new(&access.group, &access.resource)
    }

    pub fn access(&self, verb: &str, subresource: &str, namespace: &str) -> Access {
        let [verb, group, resource, subresource, namespace] =
            [verb, &self.group, &self.plural, subresource, namespace].map(String::from);
        Access { verb, group, resource, subresource, namespace, ..Access::default() }
    }

    /// Whether Kubernetes or OpenShift has its group. Only their groups can lack a dot.
    pub fn is_built_in(&self) -> bool {
        !self.group.contains('.') || built_in::apis().any(|api| api.group == self.group)
    }
}

pub struct Known {
    pub kind: String,
    pub namespaced: bool,
    /// For a CRD, whether it has a `/status` subresource.
    pub has_status: Option<bool>,
}

pub struct Kinds {
    known: HashMap<Resource, Known>,
    /// By kind in lower case, and then by group.
    plurals: HashMap<String, BTreeMap<String, String>>,
    groups_by_plural: HashMap<String, BTreeSet<String>>,
    /// The resources of CRDs, by group.
    custom: BTreeMap<String, BTreeSet<Resource>>,
}

impl Default for Kinds {
    /// The built-in kinds.
    fn default() -> Self {
        let (known, plurals, groups_by_plural, custom) = Default::default();
        let mut kinds = Self { known, plurals, groups_by_plural, custom };
        for api in built_in::apis() {
            for &built_in::Kind { kind, resource, namespaced } in api.kinds {
                let known = Known { kind: kind.into(), namespaced, has_status: None };
                kinds.insert(Resource::new(api.group, resource), known);
            }
        }
        kinds
    }
}

impl Kinds {
    pub fn define(&mut self, definition: &Definition) {
        let Definition { group, kind, plural, namespaced, has_status, .. } = definition;
        let resource = Resource::new(group, plural);
        self.custom.entry(group.clone()).or_default().insert(resource.clone());
        let has_status = Some(*has_status);
        self.insert(resource, Known { kind: kind.clone(), namespaced: *namespaced, has_status });
    }

    fn insert(&mut self, resource: Resource, known: Known) {
        let Resource { group, plural } = resource.clone();
        let plurals = self.plurals.entry(known.kind.to_ascii_lowercase()).or_default();
        plurals.insert(group.clone(), plural.clone());
        self.groups_by_plural.entry(plural).or_default().insert(group);
        self.known.insert(resource, known);
    }

    pub fn get(&self, resource: &Resource) -> Option<&Known> {
        self.known.get(resource)
    }

    /// One that is not known is taken to be namespaced.
    pub fn is_cluster_scoped(&self, resource: &Resource) -> bool {
        self.get(resource).is_some_and(|known| !known.namespaced)
    }

    /// The resource of a kind, with the conventional plural if it is not known.
    pub fn resource(&self, api_version: &str, kind: &str) -> Resource {
        let (group, _) = split_api_version(api_version).unwrap_or_default();
        let known = self.plurals.get(&kind.to_ascii_lowercase()).and_then(|it| it.get(group));
        Resource::new(group, &known.cloned().unwrap_or_else(|| conventional_plural(kind)))
    }

    /// The known resources of this kind, in any group.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = Resource> {
        let plurals = self.plurals.get(&kind.to_ascii_lowercase()).into_iter().flatten();
        plurals.map(|(group, plural)| Resource::new(group, plural))
    }

    /// The groups that are known to have a resource of this name.
    pub fn groups_with(&self, plural: &str) -> impl Iterator<Item = &str> {
        self.groups_by_plural.get(plural).into_iter().flatten().map(String::as_str)
    }

    pub fn has_crds(&self) -> bool {
        !self.custom.is_empty()
    }

    pub fn has_crds_in(&self, group: &str) -> bool {
        self.custom.contains_key(group)
    }

    /// The CRDs' resources that a rule's group and resource match. Either may be `*`.
    pub fn crds_matching(&self, group: &str, plural: &str) -> Vec<Resource> {
        let mut matching: Vec<_> = match (group, plural) {
            ("*", "*") => self.custom.values().flatten().cloned().collect(),
            (_, "*") => self.custom.get(group).into_iter().flatten().cloned().collect(),
            ("*", _) => {
                self.groups_with(plural).map(|group| Resource::new(group, plural)).collect()
            }
            _ => vec![Resource::new(group, plural)],
        };
        matching.retain(|it| self.get(it).is_some_and(|known| known.has_status.is_some()));
        matching
    }

    /// The right to block owners of a resource from `namespace`.
    pub fn finalizers(&self, owner: &Resource, namespace: &str) -> Access {
        owner.access(
            "update",
            "finalizers",
            if self.is_cluster_scoped(owner) { "" } else { namespace },
        )
    }
}
