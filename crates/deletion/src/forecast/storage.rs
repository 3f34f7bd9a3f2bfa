//! The storage behind a claim or a snapshot.

use ownerrefs_model::{
    kinds::names::*,
    snapshot::{Details, Graph, Object, ObjectName},
};

/// A kind that claims storage, and the kind of that storage.
pub struct Storage {
    pub claim: Kind,
    pub volume: Kind,
    /// The policy that deletes the storage with its claim, and its field in the volume's `spec`.
    pub policy_name: &'static str,
    pub policy_field: &'static str,
}

const SNAPSHOTS: Storage = Storage {
    claim: SNAPSHOT,
    volume: SNAPSHOT_CONTENT,
    policy_name: "deletion policy",
    policy_field: "deletionPolicy",
};

const STORAGE: &[Storage] = &[
    Storage {
        claim: PVC,
        volume: PV,
        policy_name: "reclaim policy",
        policy_field: "persistentVolumeReclaimPolicy",
    },
    SNAPSHOTS,
    Storage { claim: GROUP_SNAPSHOT, volume: GROUP_SNAPSHOT_CONTENT, ..SNAPSHOTS },
];

impl Storage {
    /// For a claim or a volume.
    pub fn of(object: &Object) -> Option<&'static Self> {
        STORAGE.iter().find(|it| object.is(it.claim) || object.is(it.volume))
    }

    /// The volume that the object `index` is or names, whether or not it was read.
    pub fn volume_of(&self, graph: &Graph, index: usize) -> Option<ObjectName> {
        let object = &graph[index];
        if let Some(volume) =
            storage_of(graph, index).map(|it| it.0).or(object.is(self.volume).then_some(index))
        {
            return Some(graph.name(volume));
        }
        let link = object.links.iter().find(|link| link.kind == self.volume)?;
        Some(ObjectName::new(&object.api_version, self.volume.1, "", &link.name))
    }
}

pub fn policy_of<'a>(graph: &Graph<'a>, storage: usize) -> &'a str {
    match &graph.objects[storage].details {
        Details::Storage { policy, .. } if !policy.is_empty() => policy,
        // Nothing shows that the data would stay.
        _ => "Delete",
    }
}

/// The volume behind a PVC, or the content behind a snapshot, with its policy.
pub fn storage_of<'a>(graph: &Graph<'a>, claim: usize) -> Option<(usize, &'a str)> {
    let kind = STORAGE.iter().find(|it| graph[claim].is(it.claim))?.volume;
    let storage = graph.linked(claim, kind).chain(graph.users(claim, kind)).next()?;
    Some((storage, policy_of(graph, storage)))
}
