# `make generate` writes the rules, from dev/xtask/src/chart/resources.rs.
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [configmaps, namespaces, persistentvolumeclaims, persistentvolumes, pods, secrets, serviceaccounts, services]
    operations: [CREATE, UPDATE]
  - apiGroups: ["apps"]
    apiVersions: [v1]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    operations: [CREATE, UPDATE]
  - apiGroups: ["autoscaling"]
    apiVersions: [v2]
    resources: [horizontalpodautoscalers]
    operations: [CREATE, UPDATE]
  - apiGroups: ["batch"]
    apiVersions: [v1]
    resources: [cronjobs, jobs]
    operations: [CREATE, UPDATE]
  - apiGroups: ["networking.k8s.io"]
    apiVersions: [v1]
    resources: [ingresses, networkpolicies]
    operations: [CREATE, UPDATE]
  - apiGroups: ["policy"]
    apiVersions: [v1]
    resources: [poddisruptionbudgets]
    operations: [CREATE, UPDATE]
  - apiGroups: ["rbac.authorization.k8s.io"]
    apiVersions: [v1]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    operations: [CREATE, UPDATE]
  - apiGroups: ["storage.k8s.io"]
    apiVersions: [v1]
    resources: [storageclasses]
    operations: [CREATE, UPDATE]
mutating: true
backgroundAudit: true
executionMode: kubewarden-wapc
contextAwareResources:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
  - apiVersion: v1
    kind: Namespace
  - apiVersion: v1
    kind: Pod
  - apiVersion: v1
    kind: PersistentVolumeClaim
  - apiVersion: apps/v1
    kind: StatefulSet
hostCapabilities:
  - kubernetes/can_i
  - kubernetes/get_resource
  - kubernetes/list_resources_all
  - kubernetes/list_resources_by_namespace
annotations:
  io.artifacthub.displayName: Owner References
  io.artifacthub.keywords: ownerReferences, blockOwnerDeletion, finalizers, garbage collection, RBAC
  io.artifacthub.resources: Pod, Deployment, StatefulSet, Job, ConfigMap, Secret, Service, PersistentVolumeClaim
  io.kubewarden.policy.title: owner-references-policy
  io.kubewarden.policy.version: 0.1.0
  io.kubewarden.policy.description: Checks who may set blockOwnerDeletion on an owner reference, names the missing RBAC rule, can repair the request, and can keep volumes out of cascading deletions
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.category: Resource validation
  io.kubewarden.policy.severity: medium
  # The one place for the registry address. It is a placeholder until a release is published.
  io.kubewarden.policy.ociUrl: registry.example.com/owner-references-policy
