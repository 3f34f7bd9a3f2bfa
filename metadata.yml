# Deploy from deploy/, not from `kwctl scaffold manifest`: without matchConditions, these rules
# send the policy server's own SubjectAccessReviews back to it, and it deadlocks.
rules:
  - apiGroups: ["*"]
    apiVersions: ["*"]
    resources: ["*/*"]
    operations: [CREATE, UPDATE, DELETE]
mutating: true
backgroundAudit: false
executionMode: kubewarden-wapc
contextAwareResources:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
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
  io.artifacthub.resources: "*"
  # Rancher's form would build the policy without matchConditions.
  io.kubewarden.hidden-ui: "true"
  io.kubewarden.policy.title: owner-references-policy
  io.kubewarden.policy.version: 0.1.0
  io.kubewarden.policy.description: Checks who may set blockOwnerDeletion on an owner reference, names the missing RBAC rule, can repair the request, and can keep volumes out of cascading deletions
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.category: Resource validation
  io.kubewarden.policy.severity: medium
  # The one place for the registry address. It is a placeholder until a release is published.
  io.kubewarden.policy.ociUrl: registry.example.com/owner-references-policy
