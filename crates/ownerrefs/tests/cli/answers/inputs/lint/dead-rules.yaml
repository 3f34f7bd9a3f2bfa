- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: things.a.example.com}
  spec:
    group: a.example.com
    names: {kind: Thing, plural: things}
    scope: Namespaced
    versions: [{name: v2, served: true}, {name: v1, served: true}, {name: v0, served: false}]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: mice.b.example.com}
  spec: {group: b.example.com, names: {kind: Mouse, plural: mice}, scope: Cluster, versions: [{name: v1, served: true}]}
# Nobody is bound to this role, so its finding names no grant.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: unbound}
  rules:
    - {apiGroups: [a.example.com], resources: [things/finalizer], verbs: [update]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: operator, namespace: ops}
  rules:
    - {apiGroups: [apps], resources: [deployments/finalizers], verbs: [patch]}
    - {apiGroups: [""], resources: [pods/*], verbs: [update]}
    - {apiGroups: [apps], resources: [things/finalizers], verbs: [update]}
    - {apiGroups: [b.example.com], resources: [mice/finalizers], verbs: [update]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: operator, namespace: ops}
  roleRef: {kind: Role, name: operator}
  subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
