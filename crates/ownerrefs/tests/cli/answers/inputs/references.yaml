# One object for each way in which a reference can be wrong. The owners are in cluster.yaml.
- apiVersion: v1
  kind: Secret
  metadata: {name: missing, namespace: shop, uid: missing, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: recreated, namespace: shop, uid: recreated, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: earlier}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: misnamed, namespace: shop, uid: misnamed, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: typo, uid: owner}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: abroad, namespace: shop, uid: abroad, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: far, uid: far}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: list, namespace: shop, uid: list, ownerReferences: [{apiVersion: v1, kind: ConfigMapList, name: owner, uid: owner}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: own, namespace: shop, uid: own, ownerReferences: [{apiVersion: v1, kind: Secret, name: own, uid: own}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: unserved, namespace: shop, uid: unserved, ownerReferences: [{apiVersion: apps/v1beta1, kind: Deployment, name: web, uid: web}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: undefined, namespace: shop, uid: undefined, ownerReferences: [{apiVersion: example.com/v1, kind: Thing, name: thing, uid: thing}]}
- apiVersion: v1
  kind: Secret
  metadata: {name: invalid, namespace: shop, uid: invalid, ownerReferences: [{apiVersion: a/b/c, kind: Thing, name: thing, uid: thing}]}
- apiVersion: v1
  kind: Node
  metadata: {name: global, uid: global, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: other, uid: other}]}
