//! The kinds that are served, and the names that kubectl takes for them.

use std::collections::{HashMap, HashSet};

use owner_references_policy::kinds::{Mapping, join_api_version, owner_api, split_api_version};

/// An API group and a kind.
pub type Kind = (&'static str, &'static str);

pub const API_SERVICE: Kind = ("apiregistration.k8s.io", "APIService");
pub const CRD: Kind = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const ENDPOINT_SLICE: Kind = ("discovery.k8s.io", "EndpointSlice");
pub const EVENT: Kind = ("", "Event");
pub const GATEWAY: Kind = ("gateway.networking.k8s.io", "Gateway");
pub const GATEWAY_CLASS: Kind = ("gateway.networking.k8s.io", "GatewayClass");
pub const GROUP_SNAPSHOT: Kind = ("groupsnapshot.storage.k8s.io", "VolumeGroupSnapshot");
pub const GROUP_SNAPSHOT_CONTENT: Kind = (GROUP_SNAPSHOT.0, "VolumeGroupSnapshotContent");
pub const IP_ADDRESS: Kind = ("networking.k8s.io", "IPAddress");
pub const JOB: Kind = ("batch", "Job");
pub const MUTATING_WEBHOOKS: Kind =
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
pub const NAMESPACE: Kind = ("", "Namespace");
pub const NODE: Kind = ("", "Node");
pub const POD: Kind = ("", "Pod");
pub const POD_GROUP: Kind = ("scheduling.k8s.io", "PodGroup");
pub const PV: Kind = ("", "PersistentVolume");
pub const PVC: Kind = ("", "PersistentVolumeClaim");
pub const RESOURCE_CLAIM: Kind = ("resource.k8s.io", "ResourceClaim");
pub const SERVICE: Kind = ("", "Service");
pub const SERVICE_CIDR: Kind = ("networking.k8s.io", "ServiceCIDR");
pub const SNAPSHOT: Kind = ("snapshot.storage.k8s.io", "VolumeSnapshot");
pub const SNAPSHOT_CONTENT: Kind = (SNAPSHOT.0, "VolumeSnapshotContent");
pub const STATEFUL_SET: Kind = ("apps", "StatefulSet");
pub const VALIDATING_WEBHOOKS: Kind = (MUTATING_WEBHOOKS.0, "ValidatingWebhookConfiguration");
pub const VOLUME_ATTACHMENT: Kind = ("storage.k8s.io", "VolumeAttachment");
pub const VOLUME_ATTRIBUTES_CLASS: Kind = ("storage.k8s.io", "VolumeAttributesClass");

/// A kind in one version.
#[derive(Clone)]
pub struct Served {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub resource: String,
    pub namespaced: bool,
    /// The singular name, and the short names.
    pub other_names: Vec<String>,
}

impl Served {
    /// `None` if `api_version` is invalid.
    pub fn new(api_version: &str, kind: &str, resource: &str, namespaced: bool) -> Option<Self> {
        let (group, version) = split_api_version(api_version)?;
        let [group, version, kind, resource] = [group, version, kind, resource].map(String::from);
        Some(Self { group, version, kind, resource, namespaced, other_names: Vec::new() })
    }

    pub fn group_and_kind(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    pub fn api_version(&self) -> String {
        join_api_version(&self.group, &self.version)
    }

    /// Such as `pods` or `deployments.apps`. For a custom kind, this is the name of its CRD.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.resource, self.group).trim_end_matches('.').into()
    }
}

#[derive(Default)]
pub struct Kinds {
    /// In the order of preference.
    served: Vec<Served>,
    by_group: HashMap<String, Vec<usize>>,
    /// The group and lower-case kind of each CRD in the files, which gives all its served versions.
    pub(super) defined: HashSet<(String, String)>,
}

impl Extend<Served> for Kinds {
    fn extend<I: IntoIterator<Item = Served>>(&mut self, kinds: I) {
        for served in kinds {
            self.by_group.entry(served.group.clone()).or_default().push(self.served.len());
            self.served.push(served);
        }
    }
}

impl Kinds {
    fn in_group(&self, group: &str) -> impl Iterator<Item = &Served> + use<'_> {
        self.by_group.get(group).into_iter().flatten().map(|&index| &self.served[index])
    }

    /// A kind in its preferred version.
    pub fn find(&self, (group, kind): (&str, &str)) -> Option<&Served> {
        self.in_group(group).find(|served| served.kind.eq_ignore_ascii_case(kind))
    }

    pub fn has_crd(&self, (group, kind): (&str, &str)) -> bool {
        self.defined.contains(&(group.into(), kind.to_ascii_lowercase()))
    }

    /// The kind that the CRD of this name defines.
    pub fn defined_by(&self, crd: &str) -> Option<&Served> {
        let (resource, group) = crd.split_once('.')?;
        self.in_group(group).find(|served| served.resource == resource)
    }

    /// How the garbage collector maps an owner's kind.
    pub fn mapping(&self, api_version: &str, kind: &str) -> Option<Mapping> {
        let (group, version) = owner_api(api_version)?;
        let served =
            self.in_group(group).filter(|it| version.is_none_or(|asked| asked == it.version));
        Mapping::among(kind, served.map(|it| (&*it.kind, &*it.resource, it.namespaced)))
    }

    /// The kinds that `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP` can mean, with kubectl's choice first.
    pub fn called(&self, written: &str) -> Vec<&Served> {
        let written = written.to_ascii_lowercase();
        let (name, qualifier) = written.split_once('.').unwrap_or((&written, ""));
        let rank = |served: &Served| {
            let is_versioned = qualifier
                .strip_prefix(&served.version)
                .is_some_and(|rest| rest.strip_prefix('.').unwrap_or(rest) == served.group);
            let is_exact = qualifier.is_empty() || qualifier == served.group || is_versioned;
            let is_long = served.resource == name || served.kind.eq_ignore_ascii_case(name);
            let is_named = is_long || served.other_names.iter().any(|other| other == name);
            (is_named && (is_exact || served.group.starts_with(qualifier)))
                .then_some((!is_exact, !is_long))
        };
        let mut ranked: Vec<_> =
            self.served.iter().filter_map(|it| Some((rank(it)?, it))).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut kinds: Vec<_> = ranked.into_iter().map(|(_, served)| served).collect();
        kinds.dedup_by_key(|served| served.full_name());
        kinds
    }
}

/// What discovery would say of a built-in resource. A cluster test compares the two.
pub fn short_names(resource: &str) -> &'static [&'static str] {
    match resource {
        "certificatesigningrequests" => &["csr"],
        "componentstatuses" => &["cs"],
        "configmaps" => &["cm"],
        "cronjobs" => &["cj"],
        "customresourcedefinitions" => &["crd", "crds"],
        "daemonsets" => &["ds"],
        "deployments" => &["deploy"],
        "endpoints" => &["ep"],
        "events" => &["ev"],
        "horizontalpodautoscalers" => &["hpa"],
        "ingresses" => &["ing"],
        "ipaddresses" => &["ip"],
        "limitranges" => &["limits"],
        "namespaces" => &["ns"],
        "networkpolicies" => &["netpol"],
        "nodes" => &["no"],
        "persistentvolumeclaims" => &["pvc"],
        "persistentvolumes" => &["pv"],
        "poddisruptionbudgets" => &["pdb"],
        "pods" => &["po"],
        "priorityclasses" => &["pc"],
        "replicasets" => &["rs"],
        "replicationcontrollers" => &["rc"],
        "resourcequotas" => &["quota"],
        "serviceaccounts" => &["sa"],
        "services" => &["svc"],
        "statefulsets" => &["sts"],
        "storageclasses" => &["sc"],
        "volumeattributesclasses" => &["vac"],
        _ => &[],
    }
}
