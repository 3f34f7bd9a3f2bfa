onlyFor:
  - {apiVersion: v1, resource: persistentvolumeclaims}
  - {apiVersion: v1, resource: persistentvolumeclaims/status}

reads:
  lists: [{apiVersion: v1, kind: Pod}]

definitions:
  protection(): "'kubernetes.io/pvc-protection'"
  removesProtection: |-
    storedFinalizers != finalizers &&
    (size(storedFinalizers) +
    size(finalizers) > 10000 ||
    (protection() in storedFinalizers &&
    !(protection() in finalizers)))

conditions:
  couldObject: |-
    isResource('', 'persistentvolumeclaims') &&
    removesProtection &&
    !(requester in settings.claimProtectionControllers)

# CEL cannot list pods.
kubernetes: null

rego: |
  applies contains "claimsInUse" if {
    is_resource("", "persistentvolumeclaims")
    "kubernetes.io/pvc-protection" in removed_finalizers
    not review.userInfo.username in settings.claimProtectionControllers
  }
