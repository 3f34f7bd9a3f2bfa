//! The one index of kinds: by group, by kind, by resource, and by the names that kubectl takes.

pub mod names;
mod resource;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use owner_references_policy::{
    cluster::Access,
    kinds::{
        Mapping, built_in, conventional_plural, join_api_version, owner_api, split_api_version,
    },
};

pub use self::resource::GroupResource;
use crate::catalog::{Catalog, Definition};

/// A kind in one version.
#[derive(Clone, Default)]
pub struct Served {
    pub group: String,
    /// Empty for a CRD that serves no version. RBAC rules can still name its resource.
    pub version: String,
    pub kind: String,
    pub resource: String,
    pub namespaced: bool,
    /// The singular name, and the short names.
    pub other_names: Vec<String>,
    /// Set only if a CRD defines the kind: whether it has a `/status` subresource.
    pub has_status: Option<bool>,
}

impl Served {
    /// `None` if `api_version` is invalid.
    pub fn new(api_version: &str, kind: &str, resource: &str, namespaced: bool) -> Option<Self> {
        let (group, version) = split_api_version(api_version)?;
        let [group, version, kind, resource] = [group, version, kind, resource].map(String::from);
        Some(Self { group, version, kind, resource, namespaced, ..Self::default() })
    }

    pub fn group_and_kind(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    pub fn group_resource(&self) -> GroupResource {
        GroupResource::new(&self.group, &self.resource)
    }

    pub fn api_version(&self) -> String {
        join_api_version(&self.group, &self.version)
    }

    /// Such as `deployments.apps`.
    pub fn full_name(&self) -> String {
        self.group_resource().to_string()
    }
}

/// For each name and API group, the place in `served` of the latest entry with that name.
type ByName = HashMap<String, BTreeMap<String, usize>>;

#[derive(Default)]
pub struct Kinds {
    /// In the order of preference.
    served: Vec<Served>,
    by_group: HashMap<String, Vec<usize>>,
    by_lower_case_kind: ByName,
    by_resource: ByName,
    /// The resources of CRDs, by group.
    custom: BTreeMap<String, BTreeSet<GroupResource>>,
}

impl Extend<Served> for Kinds {
    fn extend<I: IntoIterator<Item = Served>>(&mut self, kinds: I) {
        kinds.into_iter().for_each(|served| self.add(served));
    }
}

impl Kinds {
    pub fn built_in() -> Self {
        let mut kinds = Self::default();
        for api in built_in::apis() {
            kinds.extend(api.kinds.iter().filter_map(|kind| {
                let resource = conventional_plural(kind);
                let other_names = names::short(&resource).iter().map(|&it| it.into()).collect();
                let served = Served::new(&api.api_version(), kind, &resource, api.namespaced)?;
                Some(Served { other_names, ..served })
            }));
        }
        kinds
    }

    pub fn with_definitions(catalog: &Catalog) -> Self {
        let mut kinds = Self::built_in();
        kinds.extend(catalog.definitions.values().flat_map(versions_of));
        kinds
    }

    pub fn add(&mut self, served: Served) {
        let (index, group) = (self.served.len(), || served.group.clone());
        self.by_group.entry(group()).or_default().push(index);
        let lower_case = served.kind.to_ascii_lowercase();
        self.by_lower_case_kind.entry(lower_case).or_default().insert(group(), index);
        self.by_resource.entry(served.resource.clone()).or_default().insert(group(), index);
        if served.has_status.is_some() {
            self.custom.entry(group()).or_default().insert(served.group_resource());
        }
        self.served.push(served);
    }

    /// Each kind in each version that is served.
    pub fn all(&self) -> impl Iterator<Item = &Served> {
        self.served.iter().filter(|served| !served.version.is_empty())
    }

    fn in_group(&self, group: &str) -> impl Iterator<Item = &Served> + use<'_> {
        let all = self.by_group.get(group).into_iter().flatten().map(|&index| &self.served[index]);
        all.filter(|served| !served.version.is_empty())
    }

    /// A kind in its preferred version.
    pub fn find(&self, (group, kind): (&str, &str)) -> Option<&Served> {
        self.in_group(group).find(|served| served.kind.eq_ignore_ascii_case(kind))
    }

    /// The kind that the CRD of this name defines, in its preferred version.
    pub fn defined_by(&self, crd: &str) -> Option<&Served> {
        let (resource, group) = crd.split_once('.')?;
        self.in_group(group).find(|served| served.resource == resource)
    }

    /// How the API server and the garbage collector map an owner's kind.
    pub fn mapping(&self, api_version: &str, kind: &str) -> Option<Mapping> {
        let (group, version) = owner_api(api_version)?;
        let served =
            self.in_group(group).filter(|it| version.is_none_or(|asked| asked == it.version));
        Mapping::among(kind, served.map(|it| (&*it.kind, &*it.resource, it.namespaced)))
    }

    /// The kinds that `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP` can mean, with kubectl's choice first.
    pub fn called(&self, written: &str) -> Vec<&Served> {
        let written = written.to_ascii_lowercase();
        let (name, qualifier) = written.split_once('.').unwrap_or((&written, ""));
        let rank = |served: &Served| {
            let is_versioned = qualifier
                .strip_prefix(&served.version)
                .is_some_and(|rest| rest.strip_prefix('.').unwrap_or(rest) == served.group);
            let is_exact = qualifier.is_empty() || qualifier == served.group || is_versioned;
            let is_long = served.resource == name || served.kind.eq_ignore_ascii_case(name);
            let is_named = is_long || served.other_names.iter().any(|other| other == name);
            (is_named && (is_exact || served.group.starts_with(qualifier)))
                .then_some((!is_exact, !is_long))
        };
        let mut ranked: Vec<_> = self.all().filter_map(|it| Some((rank(it)?, it))).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut kinds: Vec<_> = ranked.into_iter().map(|(_, served)| served).collect();
        kinds.dedup_by_key(|served| served.full_name());
        kinds
    }

    /// What was last learnt of a resource, in any version.
    pub fn get(&self, resource: &GroupResource) -> Option<&Served> {
        Some(&self.served[*self.by_resource.get(&resource.resource)?.get(&resource.group)?])
    }

    fn latest(&self, (group, kind): (&str, &str)) -> Option<&Served> {
        Some(&self.served[*self.by_lower_case_kind.get(&kind.to_ascii_lowercase())?.get(group)?])
    }

    /// A resource that is not known is taken to be namespaced.
    pub fn is_cluster_scoped(&self, resource: &GroupResource) -> bool {
        self.get(resource).is_some_and(|known| !known.namespaced)
    }

    /// The resource of a kind, with the conventional plural if it is not known.
    pub fn resource(&self, api_version: &str, kind: &str) -> GroupResource {
        let (group, _) = split_api_version(api_version).unwrap_or_default();
        let guess = || GroupResource::new(group, &conventional_plural(kind));
        self.latest((group, kind)).map_or_else(guess, Served::group_resource)
    }

    /// The known resources of this kind, in any group.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = GroupResource> + use<'_> {
        let groups = self.by_lower_case_kind.get(&kind.to_ascii_lowercase()).into_iter().flatten();
        groups.map(|(_, &index)| self.served[index].group_resource())
    }

    /// The groups that are known to have a resource of this name.
    pub fn groups_with(&self, resource: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.by_resource.get(resource).into_iter().flatten().map(|(group, _)| group.as_str())
    }

    /// The known resources of this name, in any group.
    pub fn named(&self, resource: &str) -> impl Iterator<Item = GroupResource> {
        self.groups_with(resource).map(move |group| GroupResource::new(group, resource))
    }

    pub fn has_crds(&self) -> bool {
        !self.custom.is_empty()
    }

    pub fn has_crds_in(&self, group: &str) -> bool {
        self.custom.contains_key(group)
    }

    /// Whether the kind's CRD was read, which gives all its served versions.
    pub fn has_crd(&self, kind: (&str, &str)) -> bool {
        self.latest(kind).is_some_and(|known| self.is_custom(&known.group_resource()))
    }

    fn is_custom(&self, resource: &GroupResource) -> bool {
        self.custom.get(&resource.group).is_some_and(|group| group.contains(resource))
    }

    /// The CRDs' resources that a rule's group and resource match. Either may be `*`.
    pub fn crds_matching(&self, group: &str, resource: &str) -> Vec<GroupResource> {
        let mut matching: Vec<_> = match (group, resource) {
            ("*", "*") => self.custom.values().flatten().cloned().collect(),
            (_, "*") => self.custom.get(group).into_iter().flatten().cloned().collect(),
            ("*", _) => self.named(resource).collect(),
            _ => vec![GroupResource::new(group, resource)],
        };
        matching.retain(|it| self.is_custom(it));
        matching
    }

    /// The right to block owners of a resource from `namespace`.
    pub fn finalizers(&self, owner: &GroupResource, namespace: &str) -> Access {
        let namespace = if self.is_cluster_scoped(owner) { "" } else { namespace };
        owner.access("update", "finalizers", namespace)
    }
}

/// A CRD's kind in each version that it serves, or once with no version if it serves none.
fn versions_of(crd: &Definition) -> impl Iterator<Item = Served> {
    let versions = crd.versions.iter().cloned().chain(crd.versions.is_empty().then(String::new));
    versions.map(|version| Served {
        group: crd.group.clone(),
        version,
        kind: crd.kind.clone(),
        resource: crd.plural.clone(),
        namespaced: crd.namespaced,
        other_names: crd.other_names.clone(),
        has_status: Some(crd.has_status),
    })
}
