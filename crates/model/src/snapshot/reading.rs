//! Reads from a manifest what is kept of an object.

use owner_references_policy::object::{StatefulSetSpec, pod::Pod};
use serde_json::Value;

use super::{
    admission::GUARD,
    annotations, cloud,
    details::{Condition, Details, Namespace, Warning},
    inventory,
    links::{self, is_finished},
    object::{HELM_POLICY_FIELD, Object, Texts, WHOLE},
};
use crate::{
    kinds::names::*,
    manifest::{Document, Error, entries},
};

/// Where an Event of either API group can have its latest time, the most exact first.
const LAST_SEEN: [&str; 4] =
    ["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp", "/eventTime"];

impl Object {
    /// An object with its metadata alone.
    pub fn read(document: &Document, texts: &Texts) -> Result<Self, Error> {
        let (raw, (api_version, kind)) =
            (document.at("/metadata"), document.api_version_and_kind());
        let namespace = document.namespace_or("");
        let share = |(key, value)| (texts.shared(key), texts.shared(value));
        let pairs = |field: &str| {
            let pairs = raw[field].as_object().into_iter().flatten();
            pairs.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
        };
        let kept = pairs("annotations").filter(|(key, _)| annotations::is_kept(key));
        Ok(Self {
            created: raw["creationTimestamp"].as_str().map(|time| texts.shared(time)),
            labels: pairs("labels").map(share).collect(),
            annotations: kept.map(share).collect(),
            managers: field_managers(&raw["managedFields"]).map(share).collect(),
            location: Some(document.location.clone()),
            ..Self::new([api_version, kind, namespace], document.or_default("/metadata")?, texts)
        })
    }

    /// Adds the fields beyond metadata that a deletion depends on.
    pub fn with_details(mut self, document: &Document) -> Result<Self, Error> {
        self.links = links::links(document, self.references())?.into();
        self.needs = links::needs(self.group_and_kind(), document).into();
        self.details = details(&self, document)?;
        if self.is_terminating() {
            // A custom resource's conditions may have any shape.
            self.conditions = document.or_default("/status/conditions").unwrap_or_default();
        }
        Ok(self)
    }
}

fn details(object: &Object, document: &Document) -> Result<Details, Error> {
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
        PV => Details::Storage {
            // The API server gives a PersistentVolume this default.
            policy: document
                .or_default::<Option<_>>("/spec/persistentVolumeReclaimPolicy")?
                .unwrap_or("Retain".into()),
            handle: text("/spec/csi/volumeHandle")?,
        },
        kind if EVENTS.contains(&kind) && document.text("/type") == "Warning" => {
            let texts = |it: &&str| Some(document.text(it)).filter(|it| !it.is_empty());
            let first = |pointers: &[&str]| pointers.iter().find_map(texts).map(String::from);
            let (reason, message) = (first(&["/reason"]), first(&["/message", "/note"]));
            Details::Warning(Box::new(Warning {
                about: first(&["/involvedObject/uid", "/regarding/uid"]).unwrap_or_default(),
                last_seen: first(&LAST_SEEN).unwrap_or_default(),
                says: Condition { reason, message, ..Condition::default() },
            }))
        }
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
        SNAPSHOT_CONTENT | GROUP_SNAPSHOT_CONTENT => Details::Storage {
            policy: text("/spec/deletionPolicy")?,
            handle: text("/status/snapshotHandle")?,
        },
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

/// The key of each finalizer and owner reference in `managedFields`, with the manager that added the entry.
fn field_managers(managed_fields: &Value) -> impl Iterator<Item = (&str, &str)> {
    entries(managed_fields).flat_map(|entry| {
        let fields = &entry["fieldsV1"]["f:metadata"];
        let lists = ["f:finalizers", "f:ownerReferences"].map(|it| &fields[it]);
        let keys = lists.into_iter().filter_map(Value::as_object).flat_map(|list| list.keys());
        let keys = keys.map(String::as_str).filter(|key| *key != ".");
        let whole = lists[1].is_object().then_some(WHOLE);
        let policy = fields["f:annotations"].get(HELM_POLICY_FIELD).map(|_| HELM_POLICY_FIELD);
        keys.chain(whole).chain(policy).filter_map(|key| Some((key, entry["manager"].as_str()?)))
    })
}
