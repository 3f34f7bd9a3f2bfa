//! The built-in kinds. Each has its conventional plural.

use super::api_version::join_api_version;

/// The kinds of one group and version that share a scope.
pub struct Api {
    pub group: &'static str,
    pub version: &'static str,
    pub namespaced: bool,
    pub kinds: Kinds,
}

type Kinds = &'static [&'static str];

impl Api {
    pub fn api_version(&self) -> String {
        join_api_version(self.group, self.version)
    }
}

const fn namespaced(group: &'static str, kinds: Kinds) -> Api {
    Api { group, version: "v1", namespaced: true, kinds }
}

const fn cluster(group: &'static str, kinds: Kinds) -> Api {
    Api { group, version: "v1", namespaced: false, kinds }
}

/// The stable kinds that kube-apiserver serves by default. A cluster test compares them with discovery.
pub const KUBERNETES: &[Api] = &[
    namespaced(
        "",
        &[
            "Binding",
            "ConfigMap",
            "Endpoints",
            "Event",
            "LimitRange",
            "PersistentVolumeClaim",
            "Pod",
            "PodTemplate",
            "ReplicationController",
            "ResourceQuota",
            "Secret",
            "Service",
            "ServiceAccount",
        ],
    ),
    cluster("", &["ComponentStatus", "Namespace", "Node", "PersistentVolume"]),
    cluster(
        "admissionregistration.k8s.io",
        &[
            "MutatingAdmissionPolicy",
            "MutatingAdmissionPolicyBinding",
            "MutatingWebhookConfiguration",
            "ValidatingAdmissionPolicy",
            "ValidatingAdmissionPolicyBinding",
            "ValidatingWebhookConfiguration",
        ],
    ),
    cluster("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    cluster("apiregistration.k8s.io", &["APIService"]),
    namespaced(
        "apps",
        &["ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
    ),
    cluster("authentication.k8s.io", &["SelfSubjectReview", "TokenReview"]),
    namespaced("authorization.k8s.io", &["LocalSubjectAccessReview"]),
    cluster(
        "authorization.k8s.io",
        &["SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"],
    ),
    namespaced("autoscaling", &["HorizontalPodAutoscaler"]),
    Api { version: "v2", ..namespaced("autoscaling", &["HorizontalPodAutoscaler"]) },
    namespaced("batch", &["CronJob", "Job"]),
    cluster("certificates.k8s.io", &["CertificateSigningRequest"]),
    namespaced("coordination.k8s.io", &["Lease"]),
    namespaced("discovery.k8s.io", &["EndpointSlice"]),
    namespaced("events.k8s.io", &["Event"]),
    cluster("flowcontrol.apiserver.k8s.io", &["FlowSchema", "PriorityLevelConfiguration"]),
    namespaced("networking.k8s.io", &["Ingress", "NetworkPolicy"]),
    cluster("networking.k8s.io", &["IPAddress", "IngressClass", "ServiceCIDR"]),
    cluster("node.k8s.io", &["RuntimeClass"]),
    namespaced("policy", &["PodDisruptionBudget"]),
    namespaced("rbac.authorization.k8s.io", &["Role", "RoleBinding"]),
    cluster("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
    namespaced("resource.k8s.io", &["ResourceClaim", "ResourceClaimTemplate"]),
    cluster("resource.k8s.io", &["DeviceClass", "ResourceSlice"]),
    cluster("scheduling.k8s.io", &["PriorityClass"]),
    namespaced("storage.k8s.io", &["CSIStorageCapacity"]),
    cluster(
        "storage.k8s.io",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"],
    ),
];

/// The kinds that OpenShift serves from aggregated API servers, where no look-up can find them.
/// Some of these groups also hold custom resources, which are looked up.
pub const OPENSHIFT: &[Api] = &[
    namespaced("apps.openshift.io", &["DeploymentConfig"]),
    namespaced("authorization.openshift.io", &["Role", "RoleBinding"]),
    cluster("authorization.openshift.io", &["ClusterRole", "ClusterRoleBinding"]),
    namespaced("build.openshift.io", &["Build", "BuildConfig"]),
    namespaced(
        "image.openshift.io",
        &["ImageStream", "ImageStreamImage", "ImageStreamTag", "ImageTag"],
    ),
    cluster("image.openshift.io", &["Image", "ImageSignature"]),
    cluster(
        "oauth.openshift.io",
        &[
            "OAuthAccessToken",
            "OAuthAuthorizeToken",
            "OAuthClient",
            "OAuthClientAuthorization",
            "UserOAuthAccessToken",
        ],
    ),
    cluster("project.openshift.io", &["Project"]),
    namespaced("quota.openshift.io", &["AppliedClusterResourceQuota"]),
    namespaced("route.openshift.io", &["Route"]),
    cluster("security.openshift.io", &["RangeAllocation"]),
    namespaced("template.openshift.io", &["Template", "TemplateInstance"]),
    cluster("template.openshift.io", &["BrokerTemplateInstance"]),
    cluster("user.openshift.io", &["Group", "Identity", "User", "UserIdentityMapping"]),
];
