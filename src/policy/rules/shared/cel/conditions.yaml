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

# A webhook's rules cannot leave a resource out.
unlessSkipped: |-
  !(request.resource.resource + '.' + request.resource.group + '/' + $subresource).matches(${pattern}) && (
  ${condition})

# Mutating admission comes before the API server's own validation, which refuses such a reference in better words.
unlessMalformed: |-
  (${condition}) &&
  (size($references) > 1000 || $references.all(r,
  !(null in [r.?uid.orValue(null), r.?apiVersion.orValue(null), r.?kind.orValue(null), r.?name.orValue(null)])))

# A condition repeats each part that it uses, and must leave room for two checks.
mostToCompare(): "100"

# A server looks such a kind up. With no engine, guesses.yaml replaces this.
mayBlockByGuess(owner, name): "false"

inNamespaces: $requestNamespace in ${namespaces}

# The commonest write of controllers.
createsWithOneOwner: oldObject == null && size($references) == 1

# A short cut for that write, if its owner is of a namespaced kind. The API server takes time over each step,
# and binding a name takes many, so this form binds none. Its tables, by apiVersion, lack what did not fit.
onlyOwner: object.metadata.ownerReferences[0]
onlyOwnersGroup: ${shortCutGroups}[$onlyOwner.apiVersion]
onlyOwnersResource: ${shortCutResources}[$onlyOwner.apiVersion][$onlyOwner.kind]
withShortCut: |-
  $createsWithOneOwner && $onlyOwner.kind in ${shortCutResources}[?$onlyOwner.apiVersion].orValue({}) ? (
  ${couldObjectOnShortCut}
  ) && !$isReview :
  ${condition}

# Administrators pass here with their whole identity, however many owners there are of whatever kind.
# A create with one owner has a check to spare, so the rule itself asks then.
notAnAdministrator: |-
  $createsWithOneOwner || !$referencesChange ||
  ${couldObjectToAdministrator} ||
  !$checkOnAllFinalizers(authorizer).allowed()

# Names without a wildcard are keys of a map, which costs the same however many there are.
# A pattern costs its length times that of the text, so it is tried only on up to ${maxLength}.
groups: request.userInfo.?groups.orValue([])
# An entry for all of kube-system would otherwise end every protection.
unlessACollector: "!$isCollector && (${condition})"
exemptUserByName: $requester in ${names}
exemptUserByPattern: size($requester) <= ${maxLength} && $requester.matches(${pattern})
exemptNamespaceByName: $requestNamespace in ${names}
exemptNamespaceByPattern: has(request.namespace) && request.namespace.matches(${pattern})
exemptGroupByName: size($groups) <= 5000 && $groups.exists(group, group in ${names})
exemptGroupByPattern: >-
  size($groups) <= 2000 && $groups.map(group, size(group) + 10).sum() <= ${maxLength} &&
  $groups.exists(group, group.matches(${pattern}))
