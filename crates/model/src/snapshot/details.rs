//! The few fields beyond metadata that a deletion depends on.

use ipnet::IpNet;
use owner_references_policy::object::{Metadata, pod::Pod};
use serde::Deserialize;

use super::admission::{Binding, Policy, Webhook};
use crate::{kinds::names::*, selector::Labels};

#[derive(Default)]
pub enum Details {
    #[default]
    None,
    ApiService {
        is_available: Option<bool>,
    },
    /// A managed resource of Crossplane.
    CloudResource {
        deletion_policy: Option<String>,
        management_policies: Option<Vec<String>>,
    },
    Crd {
        versions: usize,
        stored_versions: Vec<String>,
    },
    EndpointSlice {
        has_ready_endpoint: bool,
    },
    /// A finished pod that names no PVC.
    FinishedPod,
    /// A binding of the deletion guard's policy.
    GuardBinding(Box<Binding>),
    GuardPolicy(Box<Policy>),
    /// What a controller deletes with the object, or why that is not known.
    Inventory(Result<Vec<Entry>, &'static str>),
    Namespace(Box<Namespace>),
    Node {
        is_ready: Option<bool>,
    },
    /// A PVC that has no volume yet, and so no data.
    PendingClaim,
    /// Only a pod that names a PVC.
    Pod(Box<Pod>),
    Service {
        r#type: String,
        selector: Labels,
    },
    ServiceCidr(Vec<IpNet>),
    StatefulSet {
        claim_templates: Vec<Metadata>,
        /// By its `persistentVolumeClaimRetentionPolicy`.
        deletes_claims: bool,
    },
    /// A PersistentVolume or the content of a snapshot, with its reclaim or deletion policy.
    Storage {
        policy: String,
        /// What the CSI driver calls the disk or the snapshot.
        handle: String,
    },
    /// An Event of that type.
    Warning(Box<Warning>),
    Webhooks(Vec<Webhook>),
}

/// An object on a controller's own list.
pub struct Entry {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Whether the Application has the sync option `Delete=false` for all its objects.
    pub is_kept_by_default: bool,
}

pub struct Warning {
    /// The UID of the object that the Event is about.
    pub about: String,
    pub last_seen: String,
    /// Only the reason and the message are set.
    pub says: Condition,
}

pub struct Namespace {
    /// The finalizers in the Namespace's `spec`.
    pub finalizers: Option<Vec<String>>,
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: Option<String>,
    pub message: Option<String>,
}

/// The kinds that have details or links, and are few and small enough to be always read whole.
pub const ALWAYS_WHOLE: [Kind; 18] = [
    ADMISSION_POLICY,
    ADMISSION_POLICY_BINDING,
    API_SERVICE,
    GATEWAY,
    GROUP_SNAPSHOT,
    GROUP_SNAPSHOT_CONTENT,
    IP_ADDRESS,
    MUTATING_WEBHOOKS,
    NAMESPACE,
    PV,
    PVC,
    RESOURCE_CLAIM,
    SERVICE_CIDR,
    SNAPSHOT,
    SNAPSHOT_CONTENT,
    STATEFUL_SET,
    VALIDATING_WEBHOOKS,
    VOLUME_ATTACHMENT,
];
