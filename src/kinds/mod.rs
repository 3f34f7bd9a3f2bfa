//! From the kind in a reference to the resource and scope that RBAC knows.

mod api_version;
pub mod built_in;
mod crds;

mod mapping;

mod plural;
mod table;

use self::crds::{CrdLookup, KnownCrds, Wanted};
pub use self::{
    api_version::{group_of, join_api_version, owner_api, split_api_version},
    mapping::{Guess, Mapping, Misspelling, OwnerKind},
    plural::conventional_plural,
};
pub(crate) use self::{mapping::Resolution, plural::other_plurals};
use crate::cluster::{Answer, Cluster, Inquiry};

pub(crate) struct Resolver<'a> {
    owner_kinds: &'a [OwnerKind],
    crds: KnownCrds,
}

impl<'a> Resolver<'a> {
    pub fn new(owner_kinds: &'a [OwnerKind], may_list_crds: bool) -> Self {
        Self { owner_kinds, crds: KnownCrds::new(may_list_crds) }
    }

    /// Tries `ownerKinds`, then the built-in kinds, then the cluster.
    pub async fn resolve<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        api_version: &str,
        kind: &str,
    ) -> Answer<Resolution> {
        let Some((group, version)) = owner_api(api_version) else {
            return Ok(Resolution::NotServed(built_in::misspelling(kind, None)));
        };
        let configured = self.configured(group, version, kind);
        if let Some(mapping) = configured.or_else(|| built_in::mapping(group, version, kind)) {
            return Ok(Resolution::Known(mapping));
        }
        // Anything else could not be a name on the server, and must not reach a URL.
        let is_name =
            |text: &str| text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c));
        let named_version = version.unwrap_or_default();
        let could_exist = !kind.is_empty()
            && [group, named_version, kind].into_iter().all(is_name)
            && !built_in::is_complete_for(group, named_version);
        let mut misspelling = None;
        if could_exist {
            // A cache may predate a new CRD or version, so only a fresh answer can say "not served".
            for fresh in [false, true] {
                match self.ask(inquiry, Wanted { group, version, kind, fresh }).await? {
                    Resolution::NotServed(meant) => misspelling = meant,
                    found => return Ok(found),
                }
            }
        }
        Ok(Resolution::NotServed(misspelling.or_else(|| built_in::misspelling(kind, Some(group)))))
    }

    pub async fn is_custom_resource<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        group: &str,
        resource: &str,
    ) -> Answer<bool> {
        if !group.contains('.') || built_in::has_resource(group, resource) {
            return Ok(false);
        }
        CrdLookup { inquiry, known: &mut self.crds }.exists(resource, group).await
    }

    fn configured(&self, group: &str, version: Option<&str>, kind: &str) -> Option<Mapping> {
        let in_api = self.owner_kinds.iter().filter(|owner| {
            split_api_version(&owner.api_version).is_some_and(|listed| {
                listed.0 == group && version.is_none_or(|version| listed.1 == version)
            })
        });
        Mapping::among(kind, in_api.map(|owner| (&*owner.kind, &*owner.resource, owner.namespaced)))
    }

    async fn ask<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        wanted: Wanted<'_>,
    ) -> Answer<Resolution> {
        let Wanted { group, version, kind, fresh } = wanted;
        let Some(served) = inquiry.discover(group, version, fresh).await? else {
            return CrdLookup { inquiry, known: &mut self.crds }.resolve(wanted).await;
        };
        let entries = served.iter().map(|found| (&*found.kind, &*found.resource, found.namespaced));
        Ok(Mapping::among(kind, entries).map(Resolution::Known).unwrap_or_else(|| {
            let alike = served.iter().find(|found| found.kind.eq_ignore_ascii_case(kind));
            Resolution::NotServed(alike.zip(version).map(|(alike, version)| Misspelling {
                api_version: join_api_version(group, version),
                kind: alike.kind.clone(),
            }))
        }))
    }
}
