//! A resource, as RBAC names it.

use std::fmt;

use owner_references_policy::{cluster::Access, kinds::built_in};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupResource {
    pub group: String,
    pub resource: String,
}

impl GroupResource {
    pub fn new(group: &str, resource: &str) -> Self {
        Self { group: group.into(), resource: resource.into() }
    }

    pub fn of(access: &Access) -> Self {
        Self::new(&access.group, &access.resource)
    }

    pub fn access(&self, verb: &str, subresource: &str, namespace: &str) -> Access {
        let [verb, group, resource, subresource, namespace] =
            [verb, &self.group, &self.resource, subresource, namespace].map(String::from);
        Access { verb, group, resource, subresource, namespace, ..Access::default() }
    }

    /// Whether Kubernetes or OpenShift has its group. Only their groups can lack a dot.
    pub fn is_built_in(&self) -> bool {
        !self.group.contains('.') || built_in::apis().any(|api| api.group == self.group)
    }
}

/// Such as `pods` or `deployments.apps`. For a custom kind, this is the name of its CRD.
impl fmt::Display for GroupResource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(format!("{}.{}", self.resource, self.group).trim_end_matches('.'))
    }
}
