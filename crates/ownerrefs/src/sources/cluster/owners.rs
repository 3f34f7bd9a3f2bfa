//! Gets owners by name, as the garbage collector does. It reads only their metadata.

use std::collections::HashSet;

use owner_references_policy::{cluster::MAX_LOOKUPS, kinds::group_of, object::OwnerReference};
use ownerrefs_kube::{Detail, describe};
use ownerrefs_model::{
    kinds::Served,
    manifest::Document,
    snapshot::{Dependent, Snapshot, collector::locate_owner},
};

use super::Reader;

impl Reader {
    /// A snapshot of what the `references` of one object could mean.
    pub async fn owners(
        &self,
        dependent: Dependent<'_>,
        references: &[&OwnerReference],
    ) -> Snapshot {
        let (mut snapshot, mut searched) = (Snapshot::live(), HashSet::new());
        let uids: HashSet<_> = references.iter().map(|it| &*it.uid).collect();
        for (count, reference) in references.iter().enumerate() {
            let added = match count < MAX_LOOKUPS {
                true => self.add_owner(&mut snapshot, dependent, reference).await,
                false => Err(format!("check looks for {MAX_LOOKUPS} owners at most")),
            };
            match added {
                Ok(Some(kind)) if searched.insert(kind.group_resource()) => {
                    let keep = |document: Document| {
                        let is_owner = uids.contains(document.text("/metadata/uid"));
                        is_owner.then(|| self.object(&document, Detail::Metadata).ok())?
                    };
                    // The get has already proved the fault. This list only tells where the owner is instead.
                    let found = self.collect(&kind, None, Detail::Metadata, keep).await;
                    snapshot.extend(found.unwrap_or_default());
                }
                Ok(_) => {}
                Err(cause) => snapshot.coverage.add_failed_get(reference, cause),
            }
        }
        snapshot
    }

    /// Adds what has the owner's name. If that is not the owner, this returns the kind to search for its UID.
    async fn add_owner(
        &self,
        snapshot: &mut Snapshot,
        dependent: Dependent<'_>,
        reference: &OwnerReference,
    ) -> Result<Option<Served>, String> {
        let OwnerReference { api_version, kind, name, uid, .. } = reference;
        if !snapshot.kinds.all().any(|known| known.api_version() == *api_version) {
            snapshot
                .kinds
                .extend(self.kinds_in(api_version).await?.into_iter().map(|(kind, _)| kind));
        }
        let Some(mapping) = snapshot.kinds.mapping(api_version, kind) else { return Ok(None) };
        let served = Served::new(api_version, kind, &mapping.resource, mapping.namespaced);
        let (Some(served), Ok(namespace)) =
            (served, locate_owner(dependent, reference, Some(&mapping)))
        else {
            return Ok(None);
        };
        // As in kubectl: such a name would address something else.
        if matches!(&**name, "." | "..") || name.contains(['/', '%']) {
            return Err("no object can have that name".into());
        }
        let found = self.get(&served, namespace, name, Detail::Metadata).await;
        let found = found.map_err(|error| describe(&error))?;
        let is_owner = found.as_ref().is_some_and(|it| it.metadata.uid == *uid);
        snapshot.extend(found);
        Ok((!is_owner).then_some(served))
    }

    /// Lists are made one after another, so the owner may have come since, or its dependent may have gone.
    pub async fn is_owner_still_missing(
        &self,
        snapshot: &Snapshot,
        dependent: usize,
        reference: &OwnerReference,
    ) -> bool {
        let object = &snapshot[dependent];
        // `None` if the cluster does not tell, and `Some(None)` if the object is gone.
        let get = async |kind, name| {
            let kind = snapshot.kinds.find(kind)?;
            self.get(kind, &object.namespace, name, Detail::Metadata).await.ok()
        };
        let owner = get((group_of(&reference.api_version), &reference.kind), &reference.name).await;
        if owner.flatten().is_some_and(|owner| owner.metadata.uid == reference.uid) {
            return false;
        }
        let now = get(object.group_and_kind(), &object.metadata.name).await;
        now.is_none_or(|now| now.is_some_and(|it| it.references().contains(reference)))
    }
}
