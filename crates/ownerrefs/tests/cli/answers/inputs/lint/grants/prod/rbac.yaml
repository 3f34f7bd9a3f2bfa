apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: grant-prod, namespace: ops}
rules:
  - {apiGroups: [example.com], resources: [things/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: grant-prod, namespace: ops}
roleRef: {kind: Role, name: grant-prod}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
