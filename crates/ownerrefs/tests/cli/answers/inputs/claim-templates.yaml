apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  volumeClaimTemplates:
    - metadata:
        name: data
        ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, blockOwnerDeletion: true}]
