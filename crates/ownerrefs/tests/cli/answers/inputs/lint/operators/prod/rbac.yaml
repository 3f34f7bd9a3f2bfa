apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: operator-prod, namespace: ops}
rules:
  - {apiGroups: [example.com], resources: [things, things/status], verbs: [get, list, watch, update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator-prod, namespace: ops}
roleRef: {kind: Role, name: operator-prod}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
