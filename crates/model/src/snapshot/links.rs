//! The other objects that an object names.

use owner_references_policy::{kinds::group_of, object::OwnerReference};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    kinds::names::*,
    manifest::{Document, Error, entries},
};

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

/// Another object that an object names, such as a pod's Node.
#[derive(Clone)]
pub struct Link {
    pub kind: Kind,
    /// `None` for the object's own namespace, and for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
}

/// Only links that can hold a deletion up, or pass one on.
pub fn links(document: &Document, owners: &[OwnerReference]) -> Result<Vec<Link>, Error> {
    let kind = (group_of(document.text("/apiVersion")), document.text("/kind"));
    let text = |pointer| document.or_default::<String>(pointer);
    let named = |pointer| document.or_default::<Named>(pointer);
    let by_name = |kind, pointer| Ok(Link { kind, namespace: None, name: text(pointer)? });
    let node = || by_name(NODE, "/spec/nodeName");
    let class = || by_name(VOLUME_ATTRIBUTES_CLASS, "/spec/volumeAttributesClassName");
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
            let jobs = owners.iter().filter(|it| (group_of(&it.api_version), &*it.kind) == JOB);
            let jobs = jobs.map(|job| Link { kind: JOB, namespace: None, name: job.name.clone() });
            let mut links = vec![node()?];
            if !is_finished(&text("/status/phase")?) {
                links.push(by_name(POD_GROUP, "/spec/schedulingGroup/podGroupName")?);
            }
            jobs.chain(links).collect()
        }
        PV => {
            let mut links = vec![class()?];
            // A released volume still names its PVC, and a new PVC may have that name.
            if ["", "Bound"].contains(&&*text("/status/phase")?) {
                links.push(named("/spec/claimRef")?.link(PVC));
            }
            links
        }
        PVC => {
            let present =
                by_name(VOLUME_ATTRIBUTES_CLASS, "/status/currentVolumeAttributesClassName")?;
            let mut links = vec![by_name(PV, "/spec/volumeName")?, class()?, present];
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
        VOLUME_ATTACHMENT => vec![by_name(PV, "/spec/source/persistentVolumeName")?, node()?],
        _ => Vec::new(),
    };
    links.retain(|link| !link.name.is_empty());
    Ok(links)
}

/// What a workload cannot start its pods without. A pod's own claims are in its details.
pub(super) fn needs(kind: (&str, &str), document: &Document) -> Vec<Link> {
    let spec = document.at(match kind {
        POD if is_finished(document.text("/status/phase")) => return Vec::new(),
        JOB if !document.text("/status/completionTime").is_empty() => return Vec::new(),
        POD => "/spec",
        CRON_JOB => "/spec/jobTemplate/spec/template/spec",
        _ if WORKLOADS.contains(&kind) => "/spec/template/spec",
        _ => return Vec::new(),
    });
    let mut needs = Vec::new();
    let mut add = |kind, source: &Value, field: &str| {
        let name = source[field].as_str().filter(|_| source["optional"] != true);
        needs.extend(name.map(|name| Link { kind, namespace: None, name: name.into() }));
    };
    // Kubernetes creates this account again.
    if spec["serviceAccountName"] != "default" {
        add(SERVICE_ACCOUNT, spec, "serviceAccountName");
    }
    for volume in entries(&spec["volumes"]) {
        add(SECRET, &volume["secret"], "secretName");
        add(CONFIG_MAP, &volume["configMap"], "name");
        if kind != POD {
            add(PVC, &volume["persistentVolumeClaim"], "claimName");
        }
    }
    for container in entries(&spec["initContainers"]).chain(entries(&spec["containers"])) {
        for source in entries(&container["envFrom"]) {
            add(SECRET, &source["secretRef"], "name");
            add(CONFIG_MAP, &source["configMapRef"], "name");
        }
        for variable in entries(&container["env"]) {
            add(SECRET, &variable["valueFrom"]["secretKeyRef"], "name");
            add(CONFIG_MAP, &variable["valueFrom"]["configMapKeyRef"], "name");
        }
    }
    needs
}

pub(super) fn is_finished(phase: &str) -> bool {
    ["Succeeded", "Failed"].contains(&phase)
}
