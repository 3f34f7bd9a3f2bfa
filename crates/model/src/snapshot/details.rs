//! The few fields beyond metadata that a deletion depends on.

use ipnet::IpNet;
use owner_references_policy::{
    claims::Pod,
    kinds::group_of,
    object::{Metadata, StatefulSetSpec},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    kinds::names::*,
    manifest::{Document, Error},
    selector::Selector,
};

/// Another object that an object names, such as a pod's Node.
#[derive(Clone)]
pub struct Link {
    pub kind: Kind,
    /// `None` for the object's own namespace, and for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Default)]
pub enum Details {
    #[default]
    None,
    ApiService {
        is_available: Option<bool>,
    },
    ClaimTemplates(Vec<Metadata>),
    Crd {
        versions: usize,
        stored_versions: Vec<String>,
    },
    EndpointSlice {
        has_ready_endpoint: bool,
    },
    ExternalNameService,
    /// One that names no PVC.
    FinishedPod,
    Namespace(Box<Namespace>),
    Node {
        is_ready: Option<bool>,
    },
    /// A PVC that has no volume yet, and so no data.
    PendingClaim,
    /// Only a pod that names a PVC.
    Pod(Box<Pod>),
    ServiceCidr(Vec<IpNet>),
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
    pub message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    pub client_config: ClientConfig,
    pub failure_policy: Option<String>,
    pub match_policy: Option<String>,
    pub rules: Option<Vec<Rule>>,
    pub namespace_selector: Option<Selector>,
    pub object_selector: Option<Selector>,
    pub match_conditions: Option<Vec<serde::de::IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClientConfig {
    pub service: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    pub operations: Vec<String>,
    pub resources: Vec<String>,
    pub scope: Option<String>,
}

/// Any of the many shapes in which one object names another.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
    pub namespace: Option<String>,
    kind: Option<String>,
    resource: Option<String>,
}

impl Named {
    pub fn link(self, kind: Kind) -> Link {
        Link { kind, namespace: self.namespace, name: self.name }
    }
}

/// The kinds that have details or links, and are few and small enough to be always read whole.
pub const ALWAYS_WHOLE: [Kind; 16] = [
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

pub(super) fn read(kind: (&str, &str), document: &Document) -> Result<Details, Error> {
    let text = |pointer| document.or_default::<String>(pointer);
    let conditions = || document.or_default::<Vec<Condition>>("/status/conditions");
    let holds = |wanted: &str| {
        Ok(conditions()?.iter().find(|it| it.r#type == wanted).map(|it| it.status == "True"))
    };
    Ok(match kind {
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
        SERVICE if text("/spec/type")? == "ExternalName" => Details::ExternalNameService,
        SERVICE_CIDR => {
            let ranges: Vec<String> = document.or_default("/spec/cidrs")?;
            Details::ServiceCidr(ranges.iter().filter_map(|range| range.parse().ok()).collect())
        }
        SNAPSHOT_CONTENT | GROUP_SNAPSHOT_CONTENT => {
            Details::Storage { policy: text("/spec/deletionPolicy")? }
        }
        STATEFUL_SET => Details::ClaimTemplates(
            document.or_default::<StatefulSetSpec>("/spec")?.into_claim_templates(),
        ),
        _ => Details::None,
    })
}

fn is_finished(phase: &str) -> bool {
    ["Succeeded", "Failed"].contains(&phase)
}

/// Only links that can hold a deletion up, or pass one on.
pub(super) fn links(
    kind: (&str, &str),
    metadata: &Metadata,
    document: &Document,
) -> Result<Vec<Link>, Error> {
    let text = |pointer| document.or_default::<String>(pointer);
    let named = |pointer| document.or_default::<Named>(pointer);
    let by_name = |kind, pointer| Ok(Link { kind, namespace: None, name: text(pointer)? });
    let mut links = match kind {
        API_SERVICE => vec![named("/spec/service")?.link(SERVICE)],
        CRD if text("/spec/conversion/strategy")? == "Webhook" => {
            vec![named("/spec/conversion/webhook/clientConfig/service")?.link(SERVICE)]
        }
        ENDPOINT_SLICE => vec![by_name(SERVICE, "/metadata/labels/kubernetes.io~1service-name")?],
        GATEWAY => vec![by_name(GATEWAY_CLASS, "/spec/gatewayClassName")?],
        GROUP_SNAPSHOT => {
            vec![by_name(GROUP_SNAPSHOT_CONTENT, "/status/boundVolumeGroupSnapshotContentName")?]
        }
        GROUP_SNAPSHOT_CONTENT => vec![named("/spec/volumeGroupSnapshotRef")?.link(GROUP_SNAPSHOT)],
        IP_ADDRESS if text("/spec/parentRef/resource")? == "services" => {
            vec![named("/spec/parentRef")?.link(SERVICE)]
        }
        POD => {
            let owners = metadata.owner_references.iter();
            let jobs = owners.filter(|it| (group_of(&it.api_version), &*it.kind) == JOB);
            let jobs = jobs.map(|job| Link { kind: JOB, namespace: None, name: job.name.clone() });
            let mut links = vec![by_name(NODE, "/spec/nodeName")?];
            if !is_finished(&text("/status/phase")?) {
                links.push(by_name(POD_GROUP, "/spec/schedulingGroup/podGroupName")?);
            }
            jobs.chain(links).collect()
        }
        PV => {
            let mut links =
                vec![by_name(VOLUME_ATTRIBUTES_CLASS, "/spec/volumeAttributesClassName")?];
            // A released volume still names its PVC, and a new PVC may have that name.
            if ["", "Bound"].contains(&&*text("/status/phase")?) {
                links.push(named("/spec/claimRef")?.link(PVC));
            }
            links
        }
        PVC => {
            let mut links = vec![
                by_name(PV, "/spec/volumeName")?,
                by_name(VOLUME_ATTRIBUTES_CLASS, "/spec/volumeAttributesClassName")?,
                by_name(VOLUME_ATTRIBUTES_CLASS, "/status/currentVolumeAttributesClassName")?,
            ];
            if ["", "Pending"].contains(&&*text("/status/phase")?) {
                for source in [named("/spec/dataSourceRef")?, named("/spec/dataSource")?] {
                    let kind =
                        [PVC, SNAPSHOT].into_iter().find(|it| Some(it.1) == source.kind.as_deref());
                    links.extend(kind.map(|kind| source.link(kind)));
                }
            }
            links
        }
        RESOURCE_CLAIM => {
            let consumers = document.or_default::<Vec<Named>>("/status/reservedFor")?.into_iter();
            let pods = consumers.filter(|it| it.resource.as_deref() == Some("pods"));
            pods.map(|pod| pod.link(POD)).collect()
        }
        SNAPSHOT => {
            let mut links = vec![
                by_name(SNAPSHOT_CONTENT, "/status/boundVolumeSnapshotContentName")?,
                by_name(GROUP_SNAPSHOT, "/status/volumeGroupSnapshotName")?,
            ];
            if !document.or_default::<bool>("/status/readyToUse")? {
                links.push(by_name(PVC, "/spec/source/persistentVolumeClaimName")?);
            }
            links
        }
        SNAPSHOT_CONTENT => vec![named("/spec/volumeSnapshotRef")?.link(SNAPSHOT)],
        VOLUME_ATTACHMENT => {
            vec![
                by_name(PV, "/spec/source/persistentVolumeName")?,
                by_name(NODE, "/spec/nodeName")?,
            ]
        }
        _ => Vec::new(),
    };
    links.retain(|link| !link.name.is_empty());
    Ok(links)
}
