apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: grant-dev, namespace: ops}
rules:
  - {apiGroups: [example.com], resources: [things/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: grant-dev, namespace: ops}
roleRef: {kind: Role, name: grant-dev}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
