apiVersion: v1
kind: Node
metadata:
  name: global
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: owner}]
