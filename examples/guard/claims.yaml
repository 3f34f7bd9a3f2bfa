# The volumes of the Cluster that request.json deletes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pg-1
  namespace: db
  uid: 2c9d4a61-7e05-4b3f-8d12-000000000001
  ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, uid: 5b1e7c3a-0d4f-4e8b-9a26-c7f3d1e08a44}]
spec: {volumeName: disk-1}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pg-2
  namespace: db
  uid: 2c9d4a61-7e05-4b3f-8d12-000000000002
  ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, uid: 5b1e7c3a-0d4f-4e8b-9a26-c7f3d1e08a44}]
spec: {volumeName: disk-2}
