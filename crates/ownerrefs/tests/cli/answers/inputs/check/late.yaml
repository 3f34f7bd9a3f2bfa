apiVersion: v1
kind: Secret
metadata:
  name: late
  namespace: shop
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: leaving, uid: leaving}]
