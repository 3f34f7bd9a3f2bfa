# Owners, and what the deletion of the first would reach.
- {apiVersion: v1, kind: ConfigMap, metadata: {name: owner, namespace: shop, uid: owner}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: shop, uid: other}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: barn, uid: far}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: leaving
    namespace: shop
    uid: leaving
    deletionTimestamp: "2020-01-01T00:00:00Z"
    finalizers: [example.com/hold]
    managedFields: [{manager: holder, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/hold"': {}}}}}]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: disk
    namespace: shop
    uid: disk
    ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: owner, blockOwnerDeletion: true}]
  spec: {volumeName: volume}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: volume, uid: volume}, spec: {persistentVolumeReclaimPolicy: Delete}}
- apiVersion: v1
  kind: Pod
  metadata: {name: reader, namespace: shop, uid: reader}
  spec: {nodeName: node, volumes: [{name: data, persistentVolumeClaim: {claimName: disk}}]}
- apiVersion: v1
  kind: Service
  metadata:
    name: shared
    namespace: shop
    uid: shared
    ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: owner, uid: owner}
      - {apiVersion: v1, kind: ConfigMap, name: other, uid: other}
- apiVersion: v1
  kind: Service
  metadata:
    name: doubtful
    namespace: shop
    uid: doubtful
    ownerReferences:
      - {apiVersion: v1, kind: ConfigMap, name: owner, uid: owner}
      - {apiVersion: apps/v1, kind: Deployment, name: unseen, uid: unseen}
