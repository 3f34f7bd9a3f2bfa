apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk, namespace: shop, uid: disk, finalizers: [kubernetes.io/pvc-protection, example.com/backup]}
