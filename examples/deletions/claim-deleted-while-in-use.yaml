# A claim that was deleted by mistake. Only its pod still holds it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ledger
  namespace: barn
  uid: 744626ae-047d-5727-aa67-61fb71a19199
  deletionTimestamp: '2026-03-01T10:00:00Z'
  finalizers: [kubernetes.io/pvc-protection]
spec: {volumeName: vol-ledger}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: vol-ledger
  uid: c080c20f-a501-55c7-84e4-7e4c5bb3f7a4
  finalizers: [kubernetes.io/pv-protection]
spec:
  persistentVolumeReclaimPolicy: Delete
  csi: {driver: disk.farm.example, volumeHandle: h-vol-ledger}
  claimRef: {namespace: barn, name: ledger, uid: 744626ae-047d-5727-aa67-61fb71a19199}
status: {phase: Bound}
---
apiVersion: v1
kind: Pod
metadata: {name: clerk, namespace: barn, uid: 5a775fca-9d8b-59c7-aab7-61917c953089}
spec:
  nodeName: n1
  containers:
  - {name: c, image: clerk}
  volumes:
  - name: d
    persistentVolumeClaim: {claimName: ledger}
status: {phase: Running}
