# Definitions for the match conditions that every rule shares. A request reaches a policy only if all its conditions
# hold, so a condition is false only where it has proven that no rule of the policy objects.

# Access reviews must not come back to the server that made them.
isReview: request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io']

# A namespaceSelector alone would also match every cluster-scoped object.
isInEnforcedNamespace: requestNamespace in settings.enforcedNamespaces

# A webhook's rules cannot leave a resource out.
isSkipped: |-
  request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group) +
  (subresource == '' ? '' : '/' + subresource) in settings.skipResources || '*/' + subresource in settings.skipResources

# Mutating admission comes before the API server's own validation, which refuses an incomplete reference in better words.
referencesAreComplete: |-
  size(references) > 1000 || references.all(r,
  !(null in [r.?uid.orValue(null), r.?apiVersion.orValue(null), r.?kind.orValue(null), r.?name.orValue(null)]))

# Each list of `exempt` arrives as a map of its plain names, and as a list of at most one regular expression for its
# wildcards. Matching costs the length of the expression times that of the text, so both are limited.
requesterGroups: request.userInfo.?groups.orValue([])
isExemptUser: |-
  requester in settings.usersByName ||
  settings.usersByPattern.exists(pattern, size(pattern) * size(requester) <= 2000000 && requester.matches(pattern))
isInExemptGroup: |-
  (size(requesterGroups) <= 5000 && requesterGroups.exists(group, group in settings.groupsByName)) ||
  settings.groupsByPattern.exists(pattern, size(requesterGroups) <= 2000 &&
  size(pattern) * (size(requesterGroups.join('')) + 10 * size(requesterGroups)) <= 20000000 &&
  requesterGroups.exists(group, group.matches(pattern)))
isInExemptNamespace: |-
  requestNamespace in settings.namespacesByName ||
  (requestNamespace != '' && settings.namespacesByPattern.exists(pattern, requestNamespace.matches(pattern)))
# An entry for all of kube-system must not cover the garbage collector's deletions.
isExempt: |-
  isInExemptNamespace ||
  ((isExemptUser ||
  isInExemptGroup) &&
  !isCollector)
