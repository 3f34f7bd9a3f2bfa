# What the operator in examples/operator creates for the Memcached "main".
apiVersion: apps/v1
kind: Deployment
metadata:
  name: main
  namespace: cache
  ownerReferences:
    - apiVersion: cache.example.com/v1
      kind: Memcached
      name: main
      uid: 0c9d5a3e-6b1f-4e57-9a42-7d3c8e2f1b60
      controller: true
      blockOwnerDeletion: true
spec:
  selector:
    matchLabels: {app: memcached}
  template:
    metadata:
      labels: {app: memcached}
    spec:
      containers:
        - {name: memcached, image: memcached}
