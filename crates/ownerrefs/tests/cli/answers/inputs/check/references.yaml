apiVersion: v1
kind: Secret
metadata:
  name: child
  namespace: shop
  uid: child
  finalizers: [orphan, foregroundDeletion]
  ownerReferences:
    - {apiVersion: v1, kind: ConfigMap, name: owner, uid: earlier}
    - {apiVersion: v1, kind: ConfigMap, name: typo, uid: other}
    - {apiVersion: v1, kind: ConfigMap, name: far, uid: far}
    - {apiVersion: v1, kind: ConfigMapList, name: list, uid: list}
    - {apiVersion: v1, kind: Secret, name: child, uid: child}
    - {apiVersion: v1, kind: ConfigMap, name: no-uid, blockownerdeletion: true}
