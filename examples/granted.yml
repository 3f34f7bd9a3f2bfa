- type: Exchange
  request: |
    !KubernetesCanI
    request:
      groups:
      - system:authenticated
      resource_attributes:
        group: apps
        name: web-5d4f
        namespace: shop
        resource: replicasets
        subresource: finalizers
        verb: update
        version: v1
      user: system:serviceaccount:shop:operator
    disable_cache: false
  response:
    type: Success
    payload: '{"allowed":true}'
