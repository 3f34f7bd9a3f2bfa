# Helm values as version 0.1.0 took them, with every key set. Never edit this file.
variant: enforce
module:
  repository: registry.example.com/policies/owner-references-policy
  tag: v0.1.0
  digest: ""
settings:
  blockOwnerDeletion: deny
  changeOwners: warn
  claimTemplates: deny
  invalidOwners: deny
  finalizers: ""
  claimsInUse: warn
  onHostError: allow
  exempt: {users: ["backup-*"], groups: null, namespaces: [dev]}
  ownerKinds: [{apiVersion: zoo.example.com/v1, kind: Mouse, resource: mice, namespaced: true}]
  listCrds: false
  verifyOwners: [{apiVersion: zoo.example.com/v1, kind: Mouse}]
  guardedFinalizers: [example.com/backup]
  statefulSetController: system:kube-controller-manager
  claimProtectionControllers: [someone]
policyServer: {name: platform, namespace: policies, serviceAccount: platform-server}
rbac: {create: true}
failurePolicy: Ignore
timeoutSeconds: 2
namespaceSelector:
  matchExpressions: [{key: team, operator: Exists}]
