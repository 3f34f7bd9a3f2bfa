# Definitions that read the request. docs/developing.md explains the format.
#
# CEL charges for comparing two texts by their length, and a UID or name can be as long as the
# object. `text in list` costs only the length of the list, so these definitions compare with `in`.

# A server-side apply of a custom resource shows CEL its nulls, which the API server reads as absent.
listOrEmpty(field): optional.ofNonZeroValue(field.orValue([])).orValue([])

references: listOrEmpty(object.?metadata.?ownerReferences)
storedReferences: "oldObject == null ? [] : oldObject.?metadata.?ownerReferences.orValue([])"
finalizers: listOrEmpty(object.?metadata.?finalizers)
storedFinalizers: "oldObject == null ? [] : oldObject.?metadata.?finalizers.orValue([])"
objectName: "(object == null ? oldObject : object).?metadata.?name.orValue('')"
requester: request.userInfo.?username.orValue('')
requestNamespace: request.?namespace.orValue('')
subresource: request.?subResource.orValue('')

isResource(group, resource): request.resource.resource == resource && request.resource.group == group

# A request about a Namespace carries that namespace.
isClusterScoped: requestNamespace == '' || isResource('', 'namespaces')

# The requester is the garbage collector or the namespace controller, and is deleting.
isCollector: |-
  request.operation == 'DELETE' && requester in ['system:serviceaccount:kube-system:generic-garbage-collector',
  'system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']

isBlocking(reference): reference.?blockOwnerDeletion.orValue(false) == true

fieldsOf(list): |-
  list.map(r, [r.uid, r.apiVersion, r.kind, r.name,
  r.?controller.orValue(null), r.?blockOwnerDeletion.orValue(null)])

# Lists that differ only in nulls are the same, unless they are too long to compare. pods/status stores no references.
referencesDiffer(mostToCompare): |-
  references != storedReferences &&
  !(subresource == 'status' && isResource('', 'pods')) &&
  (size(references) != size(storedReferences) || size(references) > mostToCompare ||
  fieldsOf(references) !=
  fieldsOf(storedReferences))
referencesChange: referencesDiffer(5000)
# A match condition is a single expression, and must leave room for two authorizer checks.
referencesMayChange: referencesDiffer(100)

# Within these sizes, one expression can compare each reference with each stored reference.
listsAreShort: |-
  size(references) <= 200 && size(storedReferences) <= 200 && size(references) * size(storedReferences) <= 1600

# The commonest write of controllers, which the conditions judge by each rule's `shortCut`.
createsWithOneOwner: oldObject == null && size(references) == 1

# The authorizer's decision on the object that is written.
checkOnObject(verb, sub): |-
  authorizer.group(request.resource.group).resource(request.resource.resource).subresource(sub)
  .namespace(requestNamespace).name(request.?name.orValue('')).check(verb)

# The first question of the built-in plugin. Whoever has this right may block any owner.
checkOnAllFinalizers(who): who.group('*').resource('*').subresource('finalizers').name('*').check('update')

checkOnOwner(who, group, resource, space, name): |-
  who.group(group)
  .resource(resource).subresource('finalizers')
  .namespace(space)
  .name(name).check('update')

# No object can have this name, so only a rule without resourceNames grants a right to the name.
anyName(): "'%any/name%'"
