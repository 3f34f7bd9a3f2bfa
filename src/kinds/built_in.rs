//! Kinds that are known without asking.

use super::mapping::{Mapping, Misspelling};
pub use super::{
    kubernetes::KUBERNETES,
    openshift::OPENSHIFT,
    table::{Api, Kind},
};

/// The groups without a dot have only the table's versions left; `core` is a common mistake.
pub const COMPLETE_GROUPS: [&str; 7] =
    ["", "apps", "autoscaling", "batch", "core", "extensions", "policy"];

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
pub fn is_complete_for(group: &str, version: &str) -> bool {
    COMPLETE_GROUPS.contains(&group)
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
