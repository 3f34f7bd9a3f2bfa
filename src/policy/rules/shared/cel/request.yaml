# Parts that read the request. docs/developing.md explains the notation.
#
# CEL charges for comparing two texts by their length, and a UID or name can be as long as the
# object. `text in list` costs only the length of the list, so these parts compare in that way.

# A server-side apply of a custom resource shows CEL its nulls, which the API server reads as absent.
listOrEmpty(field): optional.ofNonZeroValue($field.orValue([])).orValue([])

references: $listOrEmpty(object.?metadata.?ownerReferences)
storedReferences: "oldObject == null ? [] : oldObject.?metadata.?ownerReferences.orValue([])"
finalizers: $listOrEmpty(object.?metadata.?finalizers)
storedFinalizers: "oldObject == null ? [] : oldObject.?metadata.?finalizers.orValue([])"
objectName: "(object == null ? oldObject : object).?metadata.?name.orValue('')"
requester: request.userInfo.?username.orValue('')
requestNamespace: request.?namespace.orValue('')
subresource: request.?subResource.orValue('')

isResource(group, resource): request.resource.resource == $resource && request.resource.group == $group

# A request about a Namespace carries that namespace.
isClusterScoped: $requestNamespace == '' || $isResource('', 'namespaces')

isBlocking(reference): $reference.?blockOwnerDeletion.orValue(false) == true

fieldsOf(list): >-
  $list.map(r, [r.uid, r.apiVersion, r.kind, r.name, r.?controller.orValue(null), r.?blockOwnerDeletion.orValue(null)])
mostToCompare(): "5000"
differOnlyInNulls(): >-
  oldObject != null && size($references) == size($storedReferences) && size($references) <= $mostToCompare() &&
  $fieldsOf($references) == $fieldsOf($storedReferences)

# pods/status stores no references.
referencesChange: >-
  $references != $storedReferences && !($subresource == 'status' && $isResource('', 'pods')) && !$differOnlyInNulls()

# Within these sizes, a matchCondition can compare each reference with each stored one.
listsAreShort: >-
  size($references) <= 200 && size($storedReferences) <= 200 &&
  size($references) * size($storedReferences) <= 1600

# The authorizer's decision on the object that is written.
checkOnObject(verb, sub): >-
  authorizer.group(request.resource.group).resource(request.resource.resource).subresource($sub)
  .namespace($requestNamespace).name(request.?name.orValue('')).check($verb)

# The first question of the built-in plugin. Whoever has this right may block any owner.
checkOnAllFinalizers(who): $who.group('*').resource('*').subresource('finalizers').name('*').check('update')

checkOnOwner(who, group, resource, space, name): >-
  $who.group($group).resource($resource).subresource('finalizers').namespace($space).name($name).check('update')

# No object can have this name, so only a rule without resourceNames grants a right to it.
anyName(): "'%any/name%'"
