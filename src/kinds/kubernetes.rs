//! The stable kinds of Kubernetes, from k8s-openapi. A cluster test compares them with discovery.

use super::table::{Api, cluster, namespaced};

/// Every group and version that kube-apiserver serves by default.
pub const KUBERNETES: &[Api] = &[
    Api {
        group: "",
        version: "v1",
        kinds: &[
            namespaced("Binding", "bindings"),
            cluster("ComponentStatus", "componentstatuses"),
            namespaced("ConfigMap", "configmaps"),
            namespaced("Endpoints", "endpoints"),
            namespaced("Event", "events"),
            namespaced("LimitRange", "limitranges"),
            cluster("Namespace", "namespaces"),
            cluster("Node", "nodes"),
            cluster("PersistentVolume", "persistentvolumes"),
            namespaced("PersistentVolumeClaim", "persistentvolumeclaims"),
            namespaced("Pod", "pods"),
            namespaced("PodTemplate", "podtemplates"),
            namespaced("ReplicationController", "replicationcontrollers"),
            namespaced("ResourceQuota", "resourcequotas"),
            namespaced("Secret", "secrets"),
            namespaced("Service", "services"),
            namespaced("ServiceAccount", "serviceaccounts"),
        ],
    },
    Api {
        group: "admissionregistration.k8s.io",
        version: "v1",
        kinds: &[
            cluster("MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
            cluster("MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings"),
            cluster("MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
            cluster("ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
            cluster("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
            cluster("ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
        ],
    },
    Api {
        group: "apiextensions.k8s.io",
        version: "v1",
        kinds: &[cluster("CustomResourceDefinition", "customresourcedefinitions")],
    },
    Api {
        group: "apiregistration.k8s.io",
        version: "v1",
        kinds: &[cluster("APIService", "apiservices")],
    },
    Api {
        group: "apps",
        version: "v1",
        kinds: &[
            namespaced("ControllerRevision", "controllerrevisions"),
            namespaced("DaemonSet", "daemonsets"),
            namespaced("Deployment", "deployments"),
            namespaced("ReplicaSet", "replicasets"),
            namespaced("StatefulSet", "statefulsets"),
        ],
    },
    Api {
        group: "authentication.k8s.io",
        version: "v1",
        kinds: &[
            cluster("SelfSubjectReview", "selfsubjectreviews"),
            cluster("TokenReview", "tokenreviews"),
        ],
    },
    Api {
        group: "authorization.k8s.io",
        version: "v1",
        kinds: &[
            namespaced("LocalSubjectAccessReview", "localsubjectaccessreviews"),
            cluster("SelfSubjectAccessReview", "selfsubjectaccessreviews"),
            cluster("SelfSubjectRulesReview", "selfsubjectrulesreviews"),
            cluster("SubjectAccessReview", "subjectaccessreviews"),
        ],
    },
    Api {
        group: "autoscaling",
        version: "v1",
        kinds: &[namespaced("HorizontalPodAutoscaler", "horizontalpodautoscalers")],
    },
    Api {
        group: "autoscaling",
        version: "v2",
        kinds: &[namespaced("HorizontalPodAutoscaler", "horizontalpodautoscalers")],
    },
    Api {
        group: "batch",
        version: "v1",
        kinds: &[namespaced("CronJob", "cronjobs"), namespaced("Job", "jobs")],
    },
    Api {
        group: "certificates.k8s.io",
        version: "v1",
        kinds: &[cluster("CertificateSigningRequest", "certificatesigningrequests")],
    },
    Api { group: "coordination.k8s.io", version: "v1", kinds: &[namespaced("Lease", "leases")] },
    Api {
        group: "discovery.k8s.io",
        version: "v1",
        kinds: &[namespaced("EndpointSlice", "endpointslices")],
    },
    Api { group: "events.k8s.io", version: "v1", kinds: &[namespaced("Event", "events")] },
    Api {
        group: "flowcontrol.apiserver.k8s.io",
        version: "v1",
        kinds: &[
            cluster("FlowSchema", "flowschemas"),
            cluster("PriorityLevelConfiguration", "prioritylevelconfigurations"),
        ],
    },
    Api {
        group: "networking.k8s.io",
        version: "v1",
        kinds: &[
            cluster("IPAddress", "ipaddresses"),
            namespaced("Ingress", "ingresses"),
            cluster("IngressClass", "ingressclasses"),
            namespaced("NetworkPolicy", "networkpolicies"),
            cluster("ServiceCIDR", "servicecidrs"),
        ],
    },
    Api {
        group: "node.k8s.io",
        version: "v1",
        kinds: &[cluster("RuntimeClass", "runtimeclasses")],
    },
    Api {
        group: "policy",
        version: "v1",
        kinds: &[namespaced("PodDisruptionBudget", "poddisruptionbudgets")],
    },
    Api {
        group: "rbac.authorization.k8s.io",
        version: "v1",
        kinds: &[
            cluster("ClusterRole", "clusterroles"),
            cluster("ClusterRoleBinding", "clusterrolebindings"),
            namespaced("Role", "roles"),
            namespaced("RoleBinding", "rolebindings"),
        ],
    },
    Api {
        group: "resource.k8s.io",
        version: "v1",
        kinds: &[
            cluster("DeviceClass", "deviceclasses"),
            namespaced("ResourceClaim", "resourceclaims"),
            namespaced("ResourceClaimTemplate", "resourceclaimtemplates"),
            cluster("ResourceSlice", "resourceslices"),
        ],
    },
    Api {
        group: "scheduling.k8s.io",
        version: "v1",
        kinds: &[cluster("PriorityClass", "priorityclasses")],
    },
    Api {
        group: "storage.k8s.io",
        version: "v1",
        kinds: &[
            cluster("CSIDriver", "csidrivers"),
            cluster("CSINode", "csinodes"),
            namespaced("CSIStorageCapacity", "csistoragecapacities"),
            cluster("StorageClass", "storageclasses"),
            cluster("VolumeAttachment", "volumeattachments"),
            cluster("VolumeAttributesClass", "volumeattributesclasses"),
        ],
    },
];
