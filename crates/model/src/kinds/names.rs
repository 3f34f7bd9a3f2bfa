//! The kinds that the analyses know by name.

/// An API group and a kind.
pub type Kind = (&'static str, &'static str);

pub const ADMISSION_POLICY: Kind = (MUTATING_WEBHOOKS.0, "ValidatingAdmissionPolicy");
pub const ADMISSION_POLICY_BINDING: Kind =
    (MUTATING_WEBHOOKS.0, "ValidatingAdmissionPolicyBinding");
pub const API_SERVICE: Kind = ("apiregistration.k8s.io", "APIService");
pub const CONFIG_MAP: Kind = ("", "ConfigMap");
pub const CRD: Kind = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const CRON_JOB: Kind = ("batch", "CronJob");
pub const DAEMON_SET: Kind = ("apps", "DaemonSet");
pub const DEPLOYMENT: Kind = ("apps", "Deployment");
pub const ENDPOINT_SLICE: Kind = ("discovery.k8s.io", "EndpointSlice");
pub const EVENT: Kind = ("", "Event");
pub const EVENTS: [Kind; 2] = [EVENT, ("events.k8s.io", "Event")];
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
pub const PROJECT: Kind = ("project.openshift.io", "Project");
pub const PV: Kind = ("", "PersistentVolume");
pub const PVC: Kind = ("", "PersistentVolumeClaim");
pub const REPLICA_SET: Kind = ("apps", "ReplicaSet");
pub const RESOURCE_CLAIM: Kind = ("resource.k8s.io", "ResourceClaim");
pub const SECRET: Kind = ("", "Secret");
pub const SERVICE: Kind = ("", "Service");
pub const SERVICE_ACCOUNT: Kind = ("", "ServiceAccount");
pub const SERVICE_CIDR: Kind = ("networking.k8s.io", "ServiceCIDR");
pub const SNAPSHOT: Kind = ("snapshot.storage.k8s.io", "VolumeSnapshot");
pub const SNAPSHOT_CONTENT: Kind = (SNAPSHOT.0, "VolumeSnapshotContent");
pub const STATEFUL_SET: Kind = ("apps", "StatefulSet");
pub const VALIDATING_WEBHOOKS: Kind = (MUTATING_WEBHOOKS.0, "ValidatingWebhookConfiguration");
pub const VOLUME_ATTACHMENT: Kind = ("storage.k8s.io", "VolumeAttachment");
pub const VOLUME_ATTRIBUTES_CLASS: Kind = ("storage.k8s.io", "VolumeAttributesClass");

/// The workloads that keep a server running.
pub const SERVERS: [Kind; 3] = [DAEMON_SET, DEPLOYMENT, STATEFUL_SET];
/// The kinds that have a pod's `spec`.
pub const WORKLOADS: [Kind; 7] =
    [CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, STATEFUL_SET];

/// Each group and resource that shows a core resource's objects under a second name, with that resource.
pub const ALIASES: [(&str, &str, &str); 2] =
    [("events.k8s.io", "events", "events"), (PROJECT.0, "projects", "namespaces")];

/// The short names of a built-in resource, as discovery gives them. A cluster test compares the two.
pub(super) fn short(resource: &str) -> &'static [&'static str] {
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
