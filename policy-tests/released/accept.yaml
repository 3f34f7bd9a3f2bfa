# A .ownerrefs.yaml with every key, and with each spelling of an account and a resource.
accept:
  - rule: missingFinalizersRule
    account: manager
    resource: memcacheds.cache.example.com
    reason: An account's name alone, and a resource with its group.
  - rule: patchWithoutUpdate
    account: system:serviceaccount:ops:operator
    resource: deployments/finalizers
    reason: A user name, and a subresource.
  - rule: misspeltFinalizers
    resource: things
    reason: A resource alone, in a role that nobody is bound to.
  - rule: subresourceWildcard
    file: manifests
    reason: A folder.
  - rule: wrongApiGroup
    file: manifests/dead-rules.yaml
    reason: A file.
  - rule: roleForClusterScopedOwner
    resource: mice.b.example.com/finalizers
    reason: A resource with its group and its subresource.
  - rule: terminating
    resource: configmaps
    namespace: shop
    name: leaving
    reason: An object.
  - rule: ownerMissing
    resource: services
    reason: The object's resource.
  - rule: claimTemplates
    account: statefulset-controller
    resource: deployments.apps
    name: db
    reason: The missing grant, and the object's name.
