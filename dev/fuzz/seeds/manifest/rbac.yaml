apiVersion: v1
kind: List
items:
  - apiVersion: &v rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: &m {name: r, labels: {a: "b\u00e9"}}
    aggregationRule: {clusterRoleSelectors: [{matchExpressions: [{key: a, operator: Exists}]}]}
    rules: [{apiGroups: [''], resources: [pods], verbs: ["*"]}]
---
apiVersion: *v
kind: RoleBinding
metadata:
  <<: *m
  annotations:
    text: |
      0x1F
roleRef: {kind: ClusterRole, name: r}
subjects: [{kind: User, name: u}]
