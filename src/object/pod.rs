//! When a pod keeps a PersistentVolumeClaim in use, as the protection controller decides it.

use serde::Deserialize;

use super::Metadata;
use crate::json::{map, or_default};

/// The finalizer that keeps a deleted PVC until no pod uses it.
pub const PVC_PROTECTION: &str = "kubernetes.io/pvc-protection";

/// A pod that keeps a PVC in use.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClaimUser {
    pub pod: String,
    /// Whether the pod has succeeded or failed. It holds the PVC until it is deleted.
    pub finished: bool,
}

/// The fields of a pod that say which PVCs it uses.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(deserialize_with = "map")]
    pub metadata: Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    #[serde(deserialize_with = "or_default")]
    volumes: Vec<Volume>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume {
    name: Option<String>,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<serde::de::IgnoredAny>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
struct Status {
    phase: Option<String>,
}

impl Pod {
    /// The fields that [`Pod::holds`] reads.
    pub const FIELDS: &[&str] = &[
        "metadata.deletionGracePeriodSeconds",
        "metadata.deletionTimestamp",
        "metadata.name",
        "metadata.uid",
        "spec.nodeName",
        "spec.volumes.ephemeral",
        "spec.volumes.name",
        "spec.volumes.persistentVolumeClaim.claimName",
        "status.phase",
    ];

    /// This pod, if it keeps `claim` of its own namespace in use.
    pub fn holds(&self, claim: &Metadata) -> Option<ClaimUser> {
        let pod = &self.metadata;
        let is_scheduled =
            self.spec.as_ref()?.node_name.as_ref().is_some_and(|node| !node.is_empty());
        let is_shut_down =
            pod.deletion_timestamp.is_some() && pod.deletion_grace_period_seconds == Some(0);
        let mut owners = claim.owner_references.iter();
        let is_owner = owners.any(|owner| owner.controller == Some(true) && owner.uid == pod.uid);
        let mounts = |volume: &Volume| {
            self.claim_name(volume).as_ref() == Some(&claim.name)
                && (volume.ephemeral.is_none() || (is_owner && !is_shut_down))
        };
        (is_scheduled && self.volumes().any(mounts))
            .then(|| ClaimUser { pod: pod.name.clone(), finished: self.is_finished() })
    }

    /// The PVCs that the pod names, whether or not it holds them.
    pub fn claim_names(&self) -> impl Iterator<Item = String> {
        self.volumes().filter_map(|volume| self.claim_name(volume))
    }

    pub fn is_finished(&self) -> bool {
        let phase = self.status.as_ref().and_then(|status| status.phase.as_deref());
        matches!(phase, Some("Succeeded" | "Failed"))
    }

    fn volumes(&self) -> impl Iterator<Item = &Volume> {
        self.spec.iter().flat_map(|spec| &spec.volumes)
    }

    fn claim_name(&self, volume: &Volume) -> Option<String> {
        let Volume { name, persistent_volume_claim, ephemeral } = volume;
        match persistent_volume_claim {
            Some(source) => source.claim_name.clone(),
            None => Some(format!("{}-{}", self.metadata.name, ephemeral.and(name.as_ref())?)),
        }
    }
}
