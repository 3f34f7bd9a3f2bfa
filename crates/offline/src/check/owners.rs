//! A caller's own way to find owners, and the snapshot that it gives.

use owner_references_policy::{
    kinds::Mapping,
    object::{Metadata, OwnerReference},
};
use ownerrefs_check::{Prepared, references_to_look_up};
use ownerrefs_model::{
    kinds::Served,
    snapshot::{Object, Snapshot, Texts, collector::locate_owner},
};

/// An object that the API server has stored.
#[derive(Debug, Clone)]
pub struct StoredObject {
    /// Its API group.
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// Empty if it is cluster-scoped, or if its manifest does not say.
    pub namespace: String,
    /// Its name, UID and state of deletion.
    pub metadata: Metadata,
}

/// What has the name that a reference gives.
pub enum Found {
    /// The object with this metadata.
    Object(Metadata),
    /// Certainly nothing.
    Nothing,
    /// Nothing that the files hold, which may be only part of a cluster.
    Unknown,
}

/// Finds owners in a cluster or in files. An `Err` says why it could not look, and proves nothing.
#[allow(async_fn_in_trait)]
pub trait Owners {
    /// The resource and scope of the owner's kind, or `None` if it is not known to be served.
    async fn mapping(&self, reference: &OwnerReference) -> Result<Option<Mapping>, String>;

    /// Gets the owner by name, as the garbage collector does. `namespace` is empty for a
    /// cluster-scoped kind.
    async fn by_name(
        &self,
        reference: &OwnerReference,
        mapping: &Mapping,
        namespace: &str,
    ) -> Result<Found, String>;

    /// The object that has the reference's UID, wherever it is.
    async fn by_uid(&self, reference: &OwnerReference, mapping: &Mapping) -> Option<StoredObject>;
}

pub(super) async fn snapshot(owners: &impl Owners, write: &Prepared<'_>) -> Snapshot {
    let mut snapshot = Snapshot::live();
    for reference in references_to_look_up(write) {
        if let Err(cause) = add_owner(owners, write, reference, &mut snapshot).await {
            snapshot.coverage.add_failed_get(reference, cause);
        }
    }
    snapshot
}

async fn add_owner(
    owners: &impl Owners,
    write: &Prepared<'_>,
    reference: &OwnerReference,
    snapshot: &mut Snapshot,
) -> Result<(), String> {
    let OwnerReference { api_version, kind, name, uid, .. } = reference;
    let Some(mapping) = owners.mapping(reference).await? else { return Ok(()) };
    let served = mapping.list_of.as_ref().unwrap_or(kind);
    snapshot.kinds.extend(Served::new(api_version, served, &mapping.resource, mapping.namespaced));
    let Ok(namespace) = locate_owner(write.dependent(), reference, Some(&mapping)) else {
        return Ok(());
    };
    let metadata = match owners.by_name(reference, &mapping, namespace).await? {
        Found::Object(metadata) => Some(metadata),
        Found::Nothing => None,
        // An object with no UID proves nothing.
        Found::Unknown => Some(Metadata::default()),
    };
    let is_found = metadata.as_ref().is_some_and(|found| found.uid == *uid);
    if let Some(metadata) = metadata.map(|found| Metadata { name: name.clone(), ..found }) {
        snapshot.insert(Object::new(api_version, kind, namespace, metadata, &Texts::default()));
    }
    if !is_found && let Some(holder) = owners.by_uid(reference, &mapping).await {
        let StoredObject { group, kind, namespace, metadata } = holder;
        snapshot.insert(Object::new(
            &format!("{group}/"),
            &kind,
            &namespace,
            metadata,
            &Texts::default(),
        ));
    }
    Ok(())
}
