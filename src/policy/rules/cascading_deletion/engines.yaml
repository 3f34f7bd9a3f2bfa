# The rule's own policy is shown the protected kinds. The others are chosen so that no pod's deletion can fail.
onlyForKindsOf: protectedKinds
furtherPolicies:
  - name: labelled
    objectSelector: {matchLabels: {owner-references-policy/protect: "true"}}
  - name: cascading
    failsOpen: true
    # A webhook's rules cannot leave pods out, and a condition is evaluated only after the pod has been converted.
    # These labels are tested before that. Kubernetes puts them on the pods of Deployments, StatefulSets and DaemonSets.
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: statefulset.kubernetes.io/pod-name, operator: DoesNotExist}
        - {key: pod-template-generation, operator: DoesNotExist}
    couldObject: >-
      !(request.resource.resource + '.' + request.resource.group in ['pods.', 'events.', 'events.events.k8s.io',
      'leases.coordination.k8s.io']) && !$isCollector

followsKindsOf: [protectedKinds]
follows:
  - {apiVersion: apps/v1, kind: StatefulSet}

parts:
  isAmong(kinds, group, kind): $kinds.exists(listed, listed.kind == $kind && $groupOf(listed) == $group)
  isDisposable: >-
    size($storedReferences) > 0 && $storedReferences.all(r, $isAmong(${settings.disposableOwners}, $groupOf(r), r.kind))
  isProtected: >-
    $protectLabel == 'true' || ($protectLabel != 'false' &&
    $isAmong(${settings.protectedKinds}, request.resource.group, request.kind.kind) && !$isDisposable &&
    (!$isResource('', 'persistentvolumeclaims') || oldObject.?spec.?volumeName.orValue('') != ''))
  # The DELETE of a collection has no name.
  isUnnamedLoss: ($isCollector || request.?name.orValue('') == '') && $isStanding && $isProtected
  isProtectedNamespace: $isResource('', 'namespaces') && $isStanding && $protectLabel == 'true'
  loss: >-
    $objectInWords + ' is protected, and ' + ($isUnnamedLoss ?
    'goes only by a DELETE that names it: delete it by name, or' :
    'deleting it would delete everything in it: if that may go,') + $release()

conditions:
  couldObject: $isUnnamedLoss || $isProtectedNamespace

kubernetes:
  validations:
    - admits: "!$isUnnamedLoss && !$isProtectedNamespace"
      message: $loss
  warned: "[$loss]"

rego: |
  group_of(api_version) := split(api_version, "/")[0] if {
    contains(api_version, "/")
  } else := ""

  is_among(kinds, group, kind) if {
    some listed in kinds
    listed.kind == kind
    group_of(listed.apiVersion) == group
  }

  is_disposable if {
    count(stored_references) > 0
    every reference in stored_references {
      is_among(settings.disposableOwners, group_of(reference.apiVersion), reference.kind)
    }
  }

  is_unbound_claim if {
    is_resource("", "persistentvolumeclaims")
    object.get(review.oldObject, ["spec", "volumeName"], "") == ""
  }

  is_protected if protect_label == "true"

  is_protected if {
    protect_label != "false"
    is_among(settings.protectedKinds, resource_group, review.kind.kind)
    not is_disposable
    not is_unbound_claim
  }

  is_unnamed if is_collector

  is_unnamed if object.get(review, "name", "") == ""

  loss := "goes only by a DELETE that names it: delete it by name, or" if {
    is_unnamed
    is_protected
  } else := "deleting it would delete everything in it: if that may go," if {
    is_resource("", "namespaces")
    protect_label == "true"
  }

  certain_refusals contains {"rule": "cascadingDeletion", "msg": message} if {
    is_standing
    message := sprintf("%s is protected, and %s %s", [deleted_in_words, loss, release])
  }

  applies contains "cascadingDeletion" if {
    not is_collector
    not [resource_group, review.resource.resource] in [["", "pods"], ["", "events"], ["events.k8s.io", "events"], ["coordination.k8s.io", "leases"]]
  }
