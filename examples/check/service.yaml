apiVersion: v1
kind: Service
metadata:
  name: main
  namespace: db
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Database
      name: main
      uid: d9607e19-f88f-11e6-a518-42010a800195
      controller: true
      blockOwnerDeletion: true
spec:
  ports:
    - port: 5432
