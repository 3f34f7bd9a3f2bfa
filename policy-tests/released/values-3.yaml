# Helm values of format version 3, with the keys that it added. Never edit this file.
engine: kubewarden
variant: repair
module: {repository: registry.example.com/policies/owner-references-policy}
skipResources: [leases.coordination.k8s.io, pods/status]
readableKinds: [{apiVersion: zoo.example.com/v1, kind: Mouse}]
settings:
  cascadingDeletion: warn
  crdDeletion: deny
  protectedKinds: [{apiVersion: v1, kind: PersistentVolumeClaim}, {apiVersion: v1, kind: Secret}]
  disposableOwners: [{apiVersion: v1, kind: Pod}, {apiVersion: batch/v1, kind: Job}]
  ownerKinds: [{apiVersion: zoo.example.com/v1, kind: Mouse, resource: mice, namespaced: true}]
policyServer: {create: true, image: registry.example.com/policy-server, spec: {verificationConfig: keys}}
