# The guard's policy, guard.yaml, gives the guarantee on every engine.
guard:
  labelled: true
  kindsOf: protectedKinds

# The remaining keys are for the early refusal, which needs a server.
isEarlyRefusal: true

reads:
  follows: [{apiVersion: v1, kind: Namespace}, {apiVersion: apps/v1, kind: StatefulSet}]
  followsKindsOf: [protectedKinds, readableKinds]

definitions:
  isCustom: request.resource.group.contains('.') && !request.resource.group.endsWith('.k8s.io')
  isReadable: |-
    settings.readableKinds.exists(listed, listed.kind == request.kind.kind &&
    groupOf(listed) == request.resource.group)

conditions:
  # Each deletion that reaches the server makes the server read the protected kinds, so only likely owners do.
  couldObject: |-
    !isCollector &&
    !isResource('', 'pods') &&
    (isResource('', 'namespaces') ||
    isResource('apps', 'statefulsets') ||
    isCustom ||
    isReadable)

kubernetes: null

rego: |
  is_likely_owner if is_resource("", "namespaces")

  is_likely_owner if is_resource("apps", "statefulsets")

  is_likely_owner if {
    contains(resource_group, ".")
    not endswith(resource_group, ".k8s.io")
  }

  is_likely_owner if {
    some listed in settings.readableKinds
    listed.kind == review.kind.kind
    regex.replace(listed.apiVersion, "/?[^/]*$", "") == resource_group
  }

  applies contains "cascadingDeletion" if {
    not is_collector
    not is_resource("", "pods")
    is_likely_owner
  }
