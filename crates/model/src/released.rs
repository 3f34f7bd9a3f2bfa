//! Methods that only the users of `ownerrefs-offline` call. Rust wants them in their types' crate.

use owner_references_policy::{
    Settings,
    kinds::{Mapping, built_in, split_api_version},
};

use crate::{
    catalog::Catalog,
    manifest::{Error, Source},
};

impl Source {
    /// Reads the document as the policy's settings.
    pub fn settings(&self) -> Result<Settings, Error> {
        self.settings_with(Settings::from_value)
    }
}

impl Catalog {
    /// The resource and scope of a kind, as the API server would map it.
    pub fn mapping(&self, api_version: &str, kind: &str) -> Option<Mapping> {
        let (group, version) = split_api_version(api_version)?;
        built_in::mapping(group, version, kind).or_else(|| {
            let served = self.serving(group, version);
            let mappings = served.filter_map(|found| {
                Mapping::of(kind, &found.kind, &found.plural, found.namespaced)
            });
            Mapping::preferred(mappings)
        })
    }

    /// The group, name and scope of every known resource.
    pub fn resources(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let built_in = built_in::apis().flat_map(|api| {
            api.kinds.iter().map(|kind| (api.group, kind.resource, kind.namespaced))
        });
        built_in.chain(self.definitions.values().map(|it| (&*it.group, &*it.plural, it.namespaced)))
    }

    /// Whether a resource is namespaced, if it is known.
    pub fn is_namespaced(&self, group: &str, resource: &str) -> Option<bool> {
        self.resources().find(|known| (known.0, known.1) == (group, resource)).map(|known| known.2)
    }
}
