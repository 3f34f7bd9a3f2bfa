# A database and its claim, as `kubectl get -o yaml` printed them in another cluster.
apiVersion: v1
kind: List
items:
  - apiVersion: example.com/v1
    kind: Database
    metadata: {name: main, namespace: db, uid: 0b7c1f52-6a1e-4d0c-9d53-2f8e4c7a9b10}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: main-1
      namespace: db
      uid: 5e2d8a47-91c3-4b6f-8a20-7d1f3c9e6b54
      ownerReferences:
        - {apiVersion: example.com/v1, kind: Database, name: main, uid: 0b7c1f52-6a1e-4d0c-9d53-2f8e4c7a9b10, controller: true}
