//! The shape of the tables of built-in kinds.

use super::{api_version::join_api_version, mapping::Mapping};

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
        join_api_version(self.group, self.version)
    }

    pub(super) fn mapping(&self, asked: &str) -> Option<Mapping> {
        Mapping::among(
            asked,
            self.kinds.iter().map(|kind| (kind.kind, kind.resource, kind.namespaced)),
        )
    }
}
