//! Kinds that are known without asking.

use super::{Mapping, best};
pub use super::{kubernetes::KUBERNETES, openshift::OPENSHIFT};
use crate::finding::Misspelling;

/// The kinds of one group and version.
#[derive(Debug)]
pub struct Api {
    /// Empty for the core group.
    pub group: &'static str,
    /// Such as `v1`.
    pub version: &'static str,
    /// Its kinds.
    pub kinds: &'static [Kind],
}

/// A kind, as discovery lists it.
#[derive(Debug)]
pub struct Kind {
    /// Such as `Deployment`.
    pub kind: &'static str,
    /// Such as `deployments`.
    pub resource: &'static str,
    /// Whether objects of the kind live in a namespace.
    pub namespaced: bool,
}

pub(super) const fn namespaced(kind: &'static str, resource: &'static str) -> Kind {
    Kind { kind, resource, namespaced: true }
}

pub(super) const fn cluster(kind: &'static str, resource: &'static str) -> Kind {
    Kind { kind, resource, namespaced: false }
}

impl Api {
    /// `group/version`, or the version alone for the core group.
    pub fn api_version(&self) -> String {
        match self.group {
            "" => self.version.into(),
            group => format!("{group}/{}", self.version),
        }
    }

    fn mapping(&self, asked: &str) -> Option<Mapping> {
        let kinds = self.kinds.iter();
        best(kinds.filter_map(|kind| Mapping::of(asked, kind.kind, kind.resource, kind.namespaced)))
            .or_else(|| Mapping::bare_list(asked))
    }
}

/// The APIs of Kubernetes, then those of OpenShift.
pub fn apis() -> impl Iterator<Item = &'static Api> {
    KUBERNETES.iter().chain(OPENSHIFT)
}

/// The resource and scope of a built-in kind.
pub fn mapping(group: &str, version: &str, kind: &str) -> Option<Mapping> {
    apis().find(|api| api.group == group && api.version == version)?.mapping(kind)
}

pub(super) fn mapping_in_any_version(group: &str, kind: &str) -> Option<Mapping> {
    apis().filter(|api| api.group == group).find_map(|api| api.mapping(kind))
}

pub(super) fn has_resource(group: &str, resource: &str) -> bool {
    apis().any(|api| api.group == group && api.kinds.iter().any(|kind| kind.resource == resource))
}

pub(super) fn is_kubernetes_group(group: &str) -> bool {
    // The second has no stable version, and so no place in the table.
    KUBERNETES.iter().any(|api| api.group == group)
        || ["internal.apiserver.k8s.io", "storagemigration.k8s.io"].contains(&group)
}

/// Whether a kind that the table lacks in this group and version is certainly not served.
/// The groups without a dot have only the table's versions left; `core` is a common mistake.
pub fn is_complete_for(group: &str, version: &str) -> bool {
    ["", "apps", "autoscaling", "batch", "core", "extensions", "policy"].contains(&group)
        || KUBERNETES.iter().any(|api| api.group == group && api.version == version)
}

/// The built-in kind that differs from `kind` in capitals at most, preferably in `group`.
pub fn misspelling(kind: &str, group: Option<&str>) -> Option<Misspelling> {
    let alike = KUBERNETES.iter().filter_map(|api| {
        Some((api, api.kinds.iter().find(|known| known.kind.eq_ignore_ascii_case(kind))?))
    });
    let (api, known) = alike.min_by_key(|(api, _)| Some(api.group) != group)?;
    Some(Misspelling { api_version: api.api_version(), kind: known.kind.into() })
}
