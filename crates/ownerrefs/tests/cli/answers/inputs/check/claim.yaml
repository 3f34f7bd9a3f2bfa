apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: disk
  namespace: shop
  uid: disk
  ownerReferences: [{apiVersion: example.com/v1, kind: Thing, name: thing, uid: thing}]
