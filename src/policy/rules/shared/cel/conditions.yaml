# The matchConditions. A request reaches a policy only if all hold, so each is false only where it
# has proven that none of the policy's rules objects. One may make two authorizer checks, and
# whatever needs more is sent on. The chart fills each ${placeholder}.

# Here the table is bound once, by `withKinds`, since an expression may hold only 100,000 characters.
kinds: kinds
withKinds: |-
  [${kinds}].exists(kinds,
  ${condition})

# Access reviews must not come back to the server that made them. A condition of its own would slow every write.
isReview: request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io']
unlessAReview: |-
  !$isReview && (
  ${condition})

inNamespaces: $requestNamespace in ${namespaces}

# The commonest write of controllers, which takes few steps this way.
createsWithOneOwner: oldObject == null && size($references) == 1

aRuleCouldObject: |-
  $createsWithOneOwner ? object.metadata.ownerReferences.exists(r,
  ${couldObjectToOnlyOwner}
  ) :
  ${couldObject}

# Administrators pass here with their whole identity, however many owners there are of whatever kind.
notAnAdministrator: |-
  $createsWithOneOwner || !$referencesChange ||
  ${couldObjectToAdministrator} ||
  !$checkOnAllFinalizers(authorizer).allowed()

# Names without a wildcard are keys of a map, which costs the same however many there are.
# A pattern costs its length times that of the text, so it is tried only on up to ${maxLength}.
groups: request.userInfo.?groups.orValue([])
exemptUserByName: $requester in ${names}
exemptUserByPattern: size($requester) <= ${maxLength} && $requester.matches(${pattern})
exemptNamespaceByName: $requestNamespace in ${names}
exemptNamespaceByPattern: has(request.namespace) && request.namespace.matches(${pattern})
exemptGroupByName: size($groups) <= 5000 && $groups.exists(group, group in ${names})
exemptGroupByPattern: >-
  size($groups) <= 2000 && $groups.map(group, size(group) + 10).sum() <= ${maxLength} &&
  $groups.exists(group, group.matches(${pattern}))
