# deploy/warn as version 0.1.0 shipped it. Never edit this file.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: owner-references-policy
  labels:
    app.kubernetes.io/name: owner-references-policy
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: ["customresourcedefinitions"]
    verbs: [get, list, watch]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: ["apiservices"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: owner-references-policy
  labels:
    app.kubernetes.io/name: owner-references-policy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: owner-references-policy
subjects:
  - kind: ServiceAccount
    name: "policy-server"
    namespace: "kubewarden"
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: owner-references
  labels:
    app.kubernetes.io/name: owner-references-policy
spec:
  module: "registry://registry.example.com/owner-references-policy:v0.1.0"
  policyServer: "default"
  # Never monitor: a policy cannot return to it, so a revert in Git would not sync.
  mode: protect
  mutating: false
  failurePolicy: Ignore
  timeoutSeconds: 10
  # The audit scanner's requests have no user.
  backgroundAudit: false
  settings:
    blockOwnerDeletion: warn
    changeOwners: warn
  contextAwareResources:
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
    - apiVersion: apiregistration.k8s.io/v1
      kind: APIService
  rules:
    - apiGroups: ["*"]
      apiVersions: ["*"]
      resources: ["*/*"]
      operations: [CREATE, UPDATE]
  matchConditions:
    - expression: '!(request.resource.group in [''authentication.k8s.io'', ''authorization.k8s.io''])'
      name: not-a-review
    - expression: |-
        // A workload's new pod is the commonest write, and takes few steps this way.
        oldObject == null && request.resource.resource == 'pods' && request.resource.group == '' &&
          size(object.?metadata.?ownerReferences.orValue([])) == 1 &&
          object.metadata.ownerReferences[0].apiVersion + '/' + object.metadata.ownerReferences[0].kind in ["apps/v1/ReplicaSet","apps/v1/StatefulSet","apps/v1/DaemonSet","batch/v1/Job"] ?
          object.metadata.ownerReferences[0].?blockOwnerDeletion.orValue(false) &&
          !authorizer.group(object.metadata.ownerReferences[0].kind == 'Job' ? 'batch' : 'apps')
            .resource(object.metadata.ownerReferences[0].kind.lowerAscii() + 's').subresource('finalizers')
            .namespace(request.namespace).name(object.metadata.ownerReferences[0].name).check('update').allowed() :
        // claimTemplates
        (request.resource.resource == 'statefulsets' && request.resource.group == 'apps' && !has(request.subResource) &&
          [object.?spec.?volumeClaimTemplates.orValue([]).map(t, t.?metadata.?ownerReferences.orValue([]))].exists(claims,
            claims.exists(refs, refs.exists(r, r.?blockOwnerDeletion.orValue(false))) &&
            (oldObject == null || claims != oldObject.?spec.?volumeClaimTemplates.orValue([]).map(t, t.?metadata.?ownerReferences.orValue([]))))) ||
        [object.?metadata.?ownerReferences.orValue([])].exists(refs,
        [oldObject == null ? [] : oldObject.?metadata.?ownerReferences.orValue([])].exists(stored,
        [refs != stored && !(request.resource.resource == 'pods' && request.resource.group == '' &&
          request.?subResource.orValue('') == 'status')].exists(changed,
        [oldObject != null && ["orphan","foregroundDeletion"].exists(f,
          f in oldObject.?metadata.?finalizers.orValue([]) && !(f in object.?metadata.?finalizers.orValue([])))].exists(needsFinalizers,
        (changed || needsFinalizers) && (
        // too many references to compare within the cost limit
        (changed && (size(refs) > 200 || size(refs) * size(stored) > 2500)) ||
        [{
          "apps/v1/ControllerRevision": "controllerrevisions",
          "apps/v1/DaemonSet": "daemonsets",
          "apps/v1/Deployment": "deployments",
          "apps/v1/ReplicaSet": "replicasets",
          "apps/v1/StatefulSet": "statefulsets",
          "autoscaling/v1/HorizontalPodAutoscaler": "horizontalpodautoscalers",
          "autoscaling/v2/HorizontalPodAutoscaler": "horizontalpodautoscalers",
          "batch/v1/CronJob": "cronjobs",
          "batch/v1/Job": "jobs",
          "coordination.k8s.io/v1/Lease": "leases",
          "discovery.k8s.io/v1/EndpointSlice": "endpointslices",
          "events.k8s.io/v1/Event": "events",
          "networking.k8s.io/v1/Ingress": "ingresses",
          "networking.k8s.io/v1/NetworkPolicy": "networkpolicies",
          "policy/v1/PodDisruptionBudget": "poddisruptionbudgets",
          "rbac.authorization.k8s.io/v1/Role": "roles",
          "rbac.authorization.k8s.io/v1/RoleBinding": "rolebindings",
          "resource.k8s.io/v1/ResourceClaim": "resourceclaims",
          "resource.k8s.io/v1/ResourceClaimTemplate": "resourceclaimtemplates",
          "storage.k8s.io/v1/CSIStorageCapacity": "csistoragecapacities",
          "v1/Binding": "bindings",
          "v1/ConfigMap": "configmaps",
          "v1/Endpoints": "endpoints",
          "v1/Event": "events",
          "v1/LimitRange": "limitranges",
          "v1/PersistentVolumeClaim": "persistentvolumeclaims",
          "v1/Pod": "pods",
          "v1/PodTemplate": "podtemplates",
          "v1/ReplicationController": "replicationcontrollers",
          "v1/ResourceQuota": "resourcequotas",
          "v1/Secret": "secrets",
          "v1/Service": "services",
          "v1/ServiceAccount": "serviceaccounts",
        }].exists(namespaced,
        [{
          "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy": "mutatingadmissionpolicies",
          "admissionregistration.k8s.io/v1/MutatingAdmissionPolicyBinding": "mutatingadmissionpolicybindings",
          "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration": "mutatingwebhookconfigurations",
          "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy": "validatingadmissionpolicies",
          "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding": "validatingadmissionpolicybindings",
          "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration": "validatingwebhookconfigurations",
          "apiextensions.k8s.io/v1/CustomResourceDefinition": "customresourcedefinitions",
          "apiregistration.k8s.io/v1/APIService": "apiservices",
          "certificates.k8s.io/v1/CertificateSigningRequest": "certificatesigningrequests",
          "flowcontrol.apiserver.k8s.io/v1/FlowSchema": "flowschemas",
          "flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration": "prioritylevelconfigurations",
          "networking.k8s.io/v1/IPAddress": "ipaddresses",
          "networking.k8s.io/v1/IngressClass": "ingressclasses",
          "networking.k8s.io/v1/ServiceCIDR": "servicecidrs",
          "node.k8s.io/v1/RuntimeClass": "runtimeclasses",
          "rbac.authorization.k8s.io/v1/ClusterRole": "clusterroles",
          "rbac.authorization.k8s.io/v1/ClusterRoleBinding": "clusterrolebindings",
          "resource.k8s.io/v1/DeviceClass": "deviceclasses",
          "resource.k8s.io/v1/ResourceSlice": "resourceslices",
          "scheduling.k8s.io/v1/PriorityClass": "priorityclasses",
          "storage.k8s.io/v1/CSIDriver": "csidrivers",
          "storage.k8s.io/v1/CSINode": "csinodes",
          "storage.k8s.io/v1/StorageClass": "storageclasses",
          "storage.k8s.io/v1/VolumeAttachment": "volumeattachments",
          "storage.k8s.io/v1/VolumeAttributesClass": "volumeattributesclasses",
          "v1/ComponentStatus": "componentstatuses",
          "v1/Namespace": "namespaces",
          "v1/Node": "nodes",
          "v1/PersistentVolume": "persistentvolumes",
        }].exists(clusterScoped,
        [changed && oldObject != null].exists(needsDelete,
        [refs.filter(r, changed && r.?blockOwnerDeletion.orValue(false) &&
          !(stored.exists(s, s.uid == r.uid) && stored.all(s, s.uid != r.uid || s.?blockOwnerDeletion.orValue(false))))].exists(blocking,
        size(blocking) + (needsDelete ? 1 : 0) + (needsFinalizers ? 1 : 0) > 2 ||
        // invalidOwners
        (changed && refs.exists(r, !stored.exists(s, s.uid == r.uid) && [r.apiVersion + '/' + r.kind].exists(kind,
          r.uid == object.metadata.?uid.orValue('') ||
          !(kind in clusterScoped || (kind in namespaced && has(request.namespace) && request.resource.resource != 'namespaces'))))) ||
        // blockOwnerDeletion
        blocking.exists(r, [r.apiVersion + '/' + r.kind].exists(kind,
          !(kind in namespaced || kind in clusterScoped) ||
          !authorizer.group(r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : '')
            .resource(kind in namespaced ? namespaced[kind] : clusterScoped[kind]).subresource('finalizers')
            .namespace(kind in namespaced ? request.?namespace.orValue('') : '').name(r.name).check('update').allowed())) ||
        // changeOwners
        (needsDelete && !authorizer.group(request.resource.group).resource(request.resource.resource)
          .subresource(request.?subResource.orValue('')).namespace(request.?namespace.orValue('')).name(request.?name.orValue(''))
          .check('delete').allowed()) ||
        // finalizers
        (needsFinalizers && !authorizer.group(request.resource.group).resource(request.resource.resource)
          .subresource('finalizers').namespace(request.?namespace.orValue('')).name(request.?name.orValue(''))
          .check('update').allowed())
        )))))))))
      name: a-rule-could-object
