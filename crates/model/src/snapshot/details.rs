//! The few fields beyond metadata that a deletion depends on.

use ipnet::IpNet;
use owner_references_policy::{
    object::pod::Pod,
    object::{Metadata, StatefulSetSpec},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Object,
    admission::{Binding, GUARD, Policy, Webhook},
    cloud, inventory,
    links::is_finished,
};
use crate::{
    kinds::names::*,
    manifest::{Document, Error},
    selector::Labels,
};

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
    /// One that names no PVC.
    FinishedPod,
    /// A binding of the deletion guard's policy.
    GuardBinding(Box<Binding>),
    GuardPolicy(Box<Policy>),
    /// What a controller deletes with the object, or why that is not known.
    Inventory(Result<Vec<inventory::Entry>, &'static str>),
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
    },
    Webhooks(Vec<Webhook>),
}

pub struct Namespace {
    /// Those of its `spec`.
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

pub(super) fn read(object: &Object, document: &Document) -> Result<Details, Error> {
    let text = |pointer| document.or_default::<String>(pointer);
    let conditions = || document.or_default::<Vec<Condition>>("/status/conditions");
    let holds = |wanted: &str| {
        Ok(conditions()?.iter().find(|it| it.r#type == wanted).map(|it| it.status == "True"))
    };
    Ok(match object.group_and_kind() {
        ADMISSION_POLICY if object.metadata.name == GUARD => {
            Details::GuardPolicy(document.or_default("/spec")?)
        }
        ADMISSION_POLICY_BINDING if text("/spec/policyName")? == GUARD => {
            Details::GuardBinding(document.or_default("/spec")?)
        }
        API_SERVICE => Details::ApiService { is_available: holds("Available")? },
        CRD => Details::Crd {
            versions: document.or_default::<Vec<serde::de::IgnoredAny>>("/spec/versions")?.len(),
            stored_versions: document.or_default("/status/storedVersions")?,
        },
        ENDPOINT_SLICE => {
            let endpoints: Vec<Value> = document.or_default("/endpoints")?;
            let has_ready_endpoint = endpoints.iter().any(|it| it["conditions"]["ready"] != false);
            Details::EndpointSlice { has_ready_endpoint }
        }
        MUTATING_WEBHOOKS | VALIDATING_WEBHOOKS => {
            Details::Webhooks(document.or_default("/webhooks")?)
        }
        NAMESPACE => {
            let finalizers = document.or_default("/spec/finalizers")?;
            Details::Namespace(Box::new(Namespace { finalizers, conditions: conditions()? }))
        }
        NODE => Details::Node { is_ready: holds("Ready")? },
        POD => {
            let has_volumes = document.value["spec"]["volumes"].is_array();
            let pod: Box<Pod> = if has_volumes { document.or_default("")? } else { Box::default() };
            if pod.claim_names().next().is_some() {
                Details::Pod(pod)
            } else if is_finished(&text("/status/phase")?) {
                Details::FinishedPod
            } else {
                Details::None
            }
        }
        PV => Details::Storage { policy: text("/spec/persistentVolumeReclaimPolicy")? },
        PVC if text("/status/phase")? == "Pending" && text("/spec/volumeName")?.is_empty() => {
            Details::PendingClaim
        }
        SERVICE => Details::Service {
            r#type: text("/spec/type")?,
            selector: document.or_default("/spec/selector")?,
        },
        SERVICE_CIDR => {
            let ranges: Vec<String> = document.or_default("/spec/cidrs")?;
            Details::ServiceCidr(ranges.iter().filter_map(|range| range.parse().ok()).collect())
        }
        SNAPSHOT_CONTENT | GROUP_SNAPSHOT_CONTENT => {
            Details::Storage { policy: text("/spec/deletionPolicy")? }
        }
        STATEFUL_SET => Details::StatefulSet {
            claim_templates: document
                .or_default::<StatefulSetSpec>("/spec")?
                .into_claim_templates(),
            deletes_claims: text("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted")?
                == "Delete",
        },
        _ if cloud::has_policy_in_spec(object) => Details::CloudResource {
            deletion_policy: document.or_default("/spec/deletionPolicy")?,
            management_policies: document.or_default("/spec/managementPolicies")?,
        },
        _ => inventory::Pruner::of(object)
            .map_or(Details::None, |it| Details::Inventory(it.read(document))),
    })
}
