//! When a pod keeps a PersistentVolumeClaim in use, as the protection controller decides it.

use serde::Deserialize;

use crate::{
    finding::ClaimUser,
    json::{map, or_default},
    object::Metadata,
};

/// The finalizer that keeps a deleted claim until no pod uses it.
pub const PVC_PROTECTION: &str = "kubernetes.io/pvc-protection";

/// The fields of a pod that say which claims it uses.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(deserialize_with = "map")]
    metadata: Metadata,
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
        let spec = self.spec.as_ref()?;
        spec.node_name.as_ref().filter(|node| !node.is_empty())?;
        spec.volumes.iter().find(|volume| self.mounts(volume, claim))?;
        let phase = self.status.as_ref().and_then(|status| status.phase.as_deref());
        let finished = matches!(phase, Some("Succeeded" | "Failed"));
        Some(ClaimUser { pod: self.metadata.name.clone(), finished })
    }

    fn mounts(&self, volume: &Volume, claim: &Metadata) -> bool {
        if let Some(source) = &volume.persistent_volume_claim {
            return source.claim_name.as_ref() == Some(&claim.name);
        }
        let pod = &self.metadata;
        let is_shut_down =
            pod.deletion_timestamp.is_some() && pod.deletion_grace_period_seconds == Some(0);
        volume.ephemeral.is_some()
            && !is_shut_down
            && claim.name == format!("{}-{}", pod.name, volume.name.as_deref().unwrap_or_default())
            && claim
                .owner_references
                .iter()
                .any(|owner| owner.controller == Some(true) && owner.uid == pod.uid)
    }
}
