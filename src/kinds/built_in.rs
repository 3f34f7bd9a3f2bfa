//! Kinds that are known without asking.

pub use super::table::{Api, KUBERNETES, OPENSHIFT};
use super::{
    mapping::{Mapping, Misspelling},
    plural::conventional_plural,
};

/// The groups without a dot have only the table's versions left; `core` is a common mistake.
pub const COMPLETE_GROUPS: [&str; 7] =
    ["", "apps", "autoscaling", "batch", "core", "extensions", "policy"];

/// The APIs of Kubernetes, then those of OpenShift.
pub fn apis() -> impl Iterator<Item = &'static Api> {
    KUBERNETES.iter().chain(OPENSHIFT)
}

/// The resource and scope of a built-in kind, in `version` or else in any.
pub fn mapping(group: &str, version: Option<&str>, kind: &str) -> Option<Mapping> {
    let apis =
        apis().filter(|api| api.group == group && version.is_none_or(|it| it == api.version));
    let served = apis.flat_map(|api| api.kinds.iter().map(|&kind| (kind, api.namespaced)));
    let plural = conventional_plural(kind);
    Mapping::among(kind, served.map(|(kind, namespaced)| (kind, &*plural, namespaced)))
}

pub(super) fn has_resource(group: &str, resource: &str) -> bool {
    let mut kinds = apis().filter(|api| api.group == group).flat_map(|api| api.kinds);
    kinds.any(|kind| conventional_plural(kind) == resource)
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
        Some((api, api.kinds.iter().find(|known| known.eq_ignore_ascii_case(kind))?))
    });
    let (api, known) = alike.min_by_key(|(api, _)| Some(api.group) != group)?;
    Some(Misspelling { api_version: api.api_version(), kind: (*known).into() })
}
