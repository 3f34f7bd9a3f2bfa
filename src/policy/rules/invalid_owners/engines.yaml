reads:
  getsKindsOf: verifyOwners

definitions:
  # What is posted to a subresource, such as an Eviction, is not stored.
  isStored: oldObject != null || !has(request.subResource)
  ownerIdentity(reference): "[reference.uid, reference.apiVersion, reference.kind, reference.name]"
  storedOwners: storedReferences.map(stored, ownerIdentity(stored))
  isNew(reference): "!(ownerIdentity(reference) in storedOwners)"
  hasOwnUid(reference): reference.uid in [object.metadata.?uid.orValue('')]

  hasValidScope(owner): |-
    exactEntries(owner).exists(entry, isClusterWide(entry) ||
    !isClusterScoped)
  # The owner could be the object itself, or the policy must get the owner.
  needsCloserLook(owner): |-
    (owner.kind == request.kind.kind && owner.name == objectName) ||
    settings.verifyOwners.exists(verified, verified.kind.lowerAscii() == owner.kind.lowerAscii())
  couldBeInvalid(owner): |-
    !hasValidScope(owner) ||
    hasOwnUid(owner) ||
    needsCloserLook(owner)

  # Longer lists are not judged.
  newReferences: |-
    !referencesChange || !isStored || size(references) > 1000 || size(storedReferences) > 1000 ||
    size(references) * size(storedReferences) > 100000 ? [] : references.filter(r, isNew(r))
  namesItself(owner): |-
    owner.name == objectName && owner.kind.lowerAscii() == request.kind.kind.lowerAscii() &&
    groupOf(owner) == request.resource.group
  willBeDeleted: |-
    ' will be deleted' + (size(references) > 1 ? ' unless another of its owners exists' : '')

  # As in garbage_collector.rs. Empty for a reference that shows no fault.
  faultOf(owner, named, isOwnUid): |-
    owner.state == 'unserved' ? ' will never be collected with its owner ' + named + ': ' +
    notServed(owner) :
    owner.state != 'guessed' && owner.scope == 'Namespaced' && isClusterScoped ?
    ' will never be collected: it is cluster-scoped, and its owner ' + named + ' is namespaced' :
    owner.state == 'list' ? willBeDeleted + ': its owner ' + named + ' does not exist' :
    namesItself(owner) ?
    (isOwnUid ? ' will never be collected: it names itself as its owner' :
    willBeDeleted + ': its owner ' + named + ' has another UID') :
    isOwnUid ? willBeDeleted + ': its reference to ' + named + " holds its own UID, not that owner's" : ''
  faults: |-
    size(newReferences) > 100 ? [] :
    newReferences.map(r, [resolved(r)].map(owner,
    faultOf(owner, printable(owner.kind) + ' ' + quoted(owner.name), hasOwnUid(r)))[0])
    .filter(fault, fault != '').map(fault, objectInWords + fault)

conditions:
  couldObject: |-
    referencesMayChange && isStored &&
    (!listsAreShort ||
    references.exists(r, couldBeInvalid(r) &&
    isNew(r)))
  shortCut: |-
    !has(request.subResource) &&
    references.exists(r, couldBeInvalid(r))

kubernetes:
  validations:
    - admits: size(faults) == 0
      message: oneLine(faults)

rego: |
  owner_identity(reference) := object.filter(reference, ["uid", "apiVersion", "kind", "name"])

  stored_owners := {owner_identity(reference) | some reference in stored_references}

  applies contains "invalidOwners" if {
    references_change
    some reference in references
    not owner_identity(reference) in stored_owners
  }
