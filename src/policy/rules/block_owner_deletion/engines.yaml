dependsOnRepair: true

definitions:
  storedWithUid(reference): storedReferences.filter(stored, stored.uid in [reference.uid])
  lastOf(list): list[size(list) - 1]
  # The last stored entry with the UID counts.
  lastStoredBlocks(reference): |-
    [storedWithUid(reference)]
    .exists(same, size(same) > 0 && isBlocking(lastOf(same)))
  areOfOneKind(list): |-
    list.all(r, isShort(r) && r.kind == list[0].kind && r.apiVersion == list[0].apiVersion)

  # ---- For the match conditions, which may make two authorizer checks in all.

  ownersToProve: |-
    !referencesMayChange || !listsAreShort ? [] :
    references.filter(r, isBlocking(r) && !lastStoredBlocks(r))
  spareChecks: 2 - otherChecks
  asksAboutEach: size(ownersToProve) <= spareChecks
  # One check settles any number of owners of one kind.
  canBeProven: |-
    listsAreShort &&
    (asksAboutEach || (spareChecks > 0 &&
    areOfOneKind(ownersToProve)))
  ownersToAskAbout: "asksAboutEach ? ownersToProve : [ownersToProve[0]]"
  nameToAskAbout(owner): "asksAboutEach ? owner.name : anyName()"
  mayBlockListed(owner, name): |-
    exactEntries(owner).exists(entry,
    checkOnOwner(authorizer, groupOf(owner),
    resourceIn(entry, owner.kind),
    isClusterWide(entry) ? '' : requestNamespace, name).allowed())
  mayBlockGuessed(owner, name): |-
    isUnlisted(owner) &&
    checkOnOwner(authorizer, groupOf(owner), conventionalPlural(owner.kind.lowerAscii()),
    requestNamespace, name).allowed()

  # ---- For `engine: kubernetes`.

  blockingReferences: references.filter(r, isBlocking(r))
  storedBlockingUids: storedReferences.map(stored, isBlocking(stored), stored.uid)
  storedLooseUids: storedReferences.map(stored, !isBlocking(stored), stored.uid)
  # In a long list, a UID was blocking only if all its stored entries were.
  wasBlocking(reference): |-
    reference.uid in storedBlockingUids && (!(reference.uid in storedLooseUids) ||
    (listsAreShort && lastStoredBlocks(reference)))

  asker(): authorizer
  askerName: requester
  askerInWords: requesterInWords
  listsFit: size(references) <= 1000 && size(storedReferences) <= 1000
  blockersFit: "!referencesChange || listsFit || !references.exists(r, isBlocking(r))"
  # Where the lists are too long to compare, every blocking reference counts as new.
  blockers: |-
    !referencesChange || !listsFit ? [] :
    size(blockingReferences) * size(storedReferences) > 640000 ? blockingReferences :
    blockingReferences.filter(r, !wasBlocking(r))
  # The match conditions asked about each of these owners by name, and all the owners need one grant.
  refusalIsProven: |-
    isOnlyRule && listsAreShort && size(blockers) in [1, 2] &&
    areOfOneKind(blockers) &&
    (size(exactEntries(blockers[0])) > 0 ||
    isUnlisted(blockers[0]))
  refusals: |-
    owners.map(owner, requesterInWords + ' may not block the deletion of ' +
    ownerNames(owner) + ': ' +
    obstacle('it', owner))
  uncheckedTopic: "'whether ' + requesterInWords + ' may block the deletion of its owners'"

  blocksAnUnlistedOwner: |-
    references.exists(r, isBlocking(r) &&
    size(exactEntries(r)) == 0)
  guesses: |-
    owners.filter(owner, owner.state == 'guessed').map(owner,
    apiAndKind(owner) +
    ' is not in ownerKinds, so it was guessed to be served as ' + owner.resource + ': add it, with `ownerrefs kinds`')

  # A failed check, or a no about a whole kind, repairs nothing.
  ownersToRepair: |-
    !asksByName ? [] : places.filter(place, !isNotRefused(answers[place]))
    .map(place, [owners[place].apiVersion, owners[place].kind, owners[place].name])
  # The API server drops exact duplicates after mutating admission, so duplicates are no change.
  onlyRepeatsStored: |-
    listsAreShort && storedReferences == references.transformList(place, r,
    !references.exists(earlier, other, earlier < place && other == r), r)
  # Going back to the stored value, even an absent one, is no change and so needs no `delete`.
  repairOf(path, same): |-
    size(same) > 0 && !has(lastOf(same).blockOwnerDeletion) ?
    JSONPatch{op: 'remove', path: path} :
    JSONPatch{op: 'replace', path: path, value: false}
  repairs(): |-
    size(ownersToRepair) == 0 || onlyRepeatsStored ? [] : references.transformList(place, r,
    r in blockers && [r.apiVersion, r.kind, r.name] in ownersToRepair,
    repairOf('/metadata/ownerReferences/' + string(place) + '/blockOwnerDeletion', storedWithUid(r)))

  # The validating policy admits what the repair would cure, because a rollout may not have created the repair yet.
  # So the repair marks a write that it gives up on, such as a write padded with duplicates that are dropped later.
  # The API server clears selfLink before it stores an object. docs/engines.md tells users of the mark.
  unrepaired(): "'owner-references-policy/unrepaired'"
  markIfUnrepaired(): |-
    asksByName && !isOverLimit && !('failed' in answers) ? [] :
    [JSONPatch{op: 'add', path: '/metadata/selfLink', value: unrepaired()}]
  awaitsRepair: size(ownersToRepair) > 0 && !(unrepaired() in [object.metadata.?selfLink.orValue('')])

conditions:
  couldObject: |-
    referencesMayChange &&
    once(ownersToProve, spareChecks,
    !(canBeProven &&
    ownersToAskAbout.all(owner,
    mayBlockListed(owner, nameToAskAbout(owner)))))
  shortCut: |-
    references.exists(r, isBlocking(r) &&
    !mayBlockListed(r, r.name)) &&
    !checkOnAllFinalizers(authorizer).allowed()
  sparesAdministrators: true

kubernetes:
  couldObject: |-
    referencesMayChange &&
    once(ownersToProve, spareChecks,
    !(canBeProven &&
    ownersToAskAbout.all(owner,
    mayBlockListed(owner, nameToAskAbout(owner)) ||
    mayBlockGuessed(owner, nameToAskAbout(owner)))))
  shortCut: |-
    references.exists(r, isBlocking(r) &&
    !mayBlockListed(r, r.name) &&
    !mayBlockGuessed(r, r.name)) &&
    !checkOnAllFinalizers(authorizer).allowed()
  judgesOwners: true
  grants: ownerGrants
  repair:
    patch: |-
      repairs() +
      markIfUnrepaired()
    isAwaited: awaitsRepair
  # A policy that refuses cannot also warn, so this goes into the policy that warns.
  notice:
    id: guessedKinds
    couldObject: |-
      referencesMayChange && (size(references) > 200 ||
      blocksAnUnlistedOwner)
    shortCut: blocksAnUnlistedOwner
    validations:
      - admits: size(guesses) == 0
        message: oneLine(guesses)

rego: |
  # The last stored entry with a UID counts. Where they differ, the provider decides.
  loose_uids := {reference.uid | some reference in stored_references; not reference.blockOwnerDeletion}

  blocking_uids := {reference.uid | some reference in stored_references} - loose_uids

  applies contains "blockOwnerDeletion" if {
    references_change
    some reference in references
    reference.blockOwnerDeletion == true
    not reference.uid in blocking_uids
  }
