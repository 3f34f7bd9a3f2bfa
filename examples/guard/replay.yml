- request: |
    !KubernetesGetResource
    api_version: v1
    disable_cache: false
    field_masks:
    - metadata.deletionTimestamp
    - metadata.finalizers
    - metadata.labels
    - metadata.name
    - metadata.namespace
    - metadata.ownerReferences
    - metadata.uid
    kind: PersistentVolumeClaim
    name: owner-references-policy-probe
    namespace: owner-references-policy-probe
  response:
    message: Cannot find v1/PersistentVolumeClaim named 'owner-references-policy-probe'
    type: Error
  type: Exchange
- request: |
    !KubernetesListResourceAll
    api_version: v1
    field_masks:
    - metadata.deletionTimestamp
    - metadata.finalizers
    - metadata.labels
    - metadata.name
    - metadata.namespace
    - metadata.ownerReferences
    - metadata.uid
    kind: PersistentVolumeClaim
  response:
    payload: "{\"items\":[{\"metadata\":{\"name\":\"pg-1\",\"namespace\":\"db\",\"ownerReferences\":[{\"apiVersion\":\"postgresql.cnpg.io/v1\",\"kind\":\"Cluster\",\"name\":\"pg\",\"uid\":\"5b1e7c3a-0d4f-4e8b-9a26-c7f3d1e08a44\"}],\"uid\":\"2c9d4a61-7e05-4b3f-8d12-000000000001\"}},{\"metadata\":{\"name\":\"pg-2\",\"namespace\":\"db\",\"ownerReferences\":[{\"apiVersion\":\"postgresql.cnpg.io/v1\",\"kind\":\"Cluster\",\"name\":\"pg\",\"uid\":\"5b1e7c3a-0d4f-4e8b-9a26-c7f3d1e08a44\"}],\"uid\":\"2c9d4a61-7e05-4b3f-8d12-000000000002\"}}]}"
    type: Success
  type: Exchange
- request: |
    !KubernetesGetResource
    api_version: v1
    disable_cache: true
    field_masks:
    - metadata.deletionTimestamp
    - metadata.finalizers
    - metadata.labels
    - metadata.name
    - metadata.namespace
    - metadata.ownerReferences
    - metadata.uid
    kind: Namespace
    name: db
  response:
    payload: "{\"metadata\":{\"name\":\"db\",\"uid\":\"7d3e5f10-6a2b-4c8d-9e41-0b5a8c2f6d93\"}}"
    type: Success
  type: Exchange
- request: |
    !KubernetesGetResource
    api_version: v1
    disable_cache: true
    field_masks:
    - metadata.deletionTimestamp
    - metadata.finalizers
    - metadata.labels
    - metadata.name
    - metadata.namespace
    - metadata.ownerReferences
    - metadata.uid
    kind: PersistentVolumeClaim
    name: pg-1
    namespace: db
  response:
    payload: "{\"metadata\":{\"name\":\"pg-1\",\"namespace\":\"db\",\"ownerReferences\":[{\"apiVersion\":\"postgresql.cnpg.io/v1\",\"kind\":\"Cluster\",\"name\":\"pg\",\"uid\":\"5b1e7c3a-0d4f-4e8b-9a26-c7f3d1e08a44\"}],\"uid\":\"2c9d4a61-7e05-4b3f-8d12-000000000001\"}}"
    type: Success
  type: Exchange
