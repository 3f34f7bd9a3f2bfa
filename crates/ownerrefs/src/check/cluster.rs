//! What `check` reads from a cluster beside the policy's own questions: owners and bindings.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
};

use owner_references_policy::{
    Decision, MAX_LOOKUPS, Request,
    kinds::{Mapping, group_of},
    object::{Metadata, OwnerReference},
};
use ownerrefs_kube::{Collection, Detail, Live, describe};
use ownerrefs_offline::check::{AccountHint, Found, Owners, StoredObject, lacks_grant};
use serde::Deserialize;

use crate::live_rbac;

/// Looks for the owners of one object. It reads only their metadata.
pub struct LiveOwners<'a> {
    live: &'a Live,
    wanted_uids: HashSet<&'a str>,
    gets: Cell<usize>,
    /// By `apiVersion` and resource. Each is listed once at most.
    listed: RefCell<HashSet<(String, String)>>,
    by_uid: RefCell<HashMap<String, StoredObject>>,
}

#[derive(Deserialize)]
struct Partial {
    metadata: PlacedMetadata,
}

#[derive(Deserialize)]
struct PlacedMetadata {
    namespace: Option<String>,
    #[serde(flatten)]
    rest: Metadata,
}

impl Partial {
    fn of_kind(self, reference: &OwnerReference) -> StoredObject {
        StoredObject {
            group: group_of(&reference.api_version).into(),
            kind: reference.kind.clone(),
            namespace: self.metadata.namespace.unwrap_or_default(),
            metadata: self.metadata.rest,
        }
    }
}

impl<'a> LiveOwners<'a> {
    pub fn new(live: &'a Live, request: &'a Request) -> Self {
        let wanted_uids = request.new.metadata.owner_references.iter().map(|it| &*it.uid).collect();
        let (gets, listed, by_uid) = Default::default();
        Self { live, wanted_uids, gets, listed, by_uid }
    }
}

impl Owners for LiveOwners<'_> {
    async fn mapping(&self, reference: &OwnerReference) -> Result<Option<Mapping>, String> {
        if self.gets.replace(self.gets.get() + 1) >= MAX_LOOKUPS {
            return Err(format!("check looks for {MAX_LOOKUPS} owners at most"));
        }
        let served =
            self.live.resources(&reference.api_version).await.map_err(|it| describe(&it))?;
        let served = served.iter().map(|it| (&*it.kind, &*it.name, it.namespaced));
        Ok(Mapping::among(&reference.kind, served))
    }

    async fn by_name(
        &self,
        reference: &OwnerReference,
        mapping: &Mapping,
        namespace: &str,
    ) -> Result<Found, String> {
        // As in kubectl: such a name would address something else.
        if matches!(&*reference.name, "." | "..") || reference.name.contains(['/', '%']) {
            return Err("no object can have that name".into());
        }
        let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
        let collection = Collection {
            api_version: &reference.api_version,
            resource: &mapping.resource,
            namespace,
        };
        let found = self.live.get::<Partial>(&collection, &reference.name, Detail::Metadata).await;
        Ok(match found.map_err(|error| describe(&error))? {
            // Some aggregated APIs give their objects no UID.
            Some(owner) if owner.metadata.rest.uid.is_empty() => Found::Unknown,
            Some(owner) => Found::Object(owner.metadata.rest),
            None => Found::Nothing,
        })
    }

    async fn by_uid(&self, reference: &OwnerReference, mapping: &Mapping) -> Option<StoredObject> {
        let (api_version, resource) = (&reference.api_version, &mapping.resource);
        if self.listed.borrow_mut().insert((api_version.clone(), resource.clone())) {
            let keep = |page: Vec<Partial>| {
                let wanted =
                    page.into_iter().filter(|it| self.wanted_uids.contains(&*it.metadata.rest.uid));
                let wanted = wanted.map(|it| (it.metadata.rest.uid.clone(), it.of_kind(reference)));
                self.by_uid.borrow_mut().extend(wanted);
            };
            let everywhere = Collection { api_version, resource, namespace: None };
            // The get has already proved the fault. This list only tells where the owner is instead.
            self.live.list(&everywhere, Detail::Metadata, keep).await.ok()?;
        }
        self.by_uid.borrow().get(&reference.uid).cloned()
    }
}

/// Reads the bindings that apply to the write, but only to explain a missing grant.
pub async fn account_hint(
    live: &Live,
    request: &Request,
    decision: &Decision,
) -> Option<AccountHint> {
    let user = &request.user.name;
    lacks_grant(user, decision).then_some(())?;
    let namespace = (!request.is_cluster_scoped()).then_some(&*request.namespace);
    let rbac = live_rbac::readable_bindings(live, namespace).await;
    AccountHint::by_name(&rbac, user, decision)
}
