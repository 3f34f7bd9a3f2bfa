dependsOnRepair: true

parts:
  blockingReferences: $references.filter(r, $isBlocking(r))
  storedBlockingUids: $storedReferences.map(stored, $isBlocking(stored), stored.uid)
  storedLooseUids: $storedReferences.map(stored, !$isBlocking(stored), stored.uid)
  storedWithUid(reference): $storedReferences.filter(stored, stored.uid in [$reference.uid])
  lastOf(list): $list[size($list) - 1]

  # The last stored entry with the UID counts. In a long list, any that does not block counts.
  wasBlocking(reference): >-
    $reference.uid in $storedBlockingUids && (!($reference.uid in $storedLooseUids) ||
    ($listsAreShort && [$storedWithUid($reference)].exists(same, $isBlocking($lastOf(same)))))
  newlyBlocking: $blockingReferences.filter(r, !$wasBlocking(r))

  mayBlock(owner, name): >-
    $exactEntries($owner).exists(entry, $checkOnOwner(authorizer, $groupOf($owner), $resourceIn(entry),
    $isNamespaced(entry) ? $requestNamespace : '', $name).allowed()) || $mayBlockByGuess($owner, $name)

  areOfOneKind(list): $list.all(r, $isShort(r) && r.kind == $list[0].kind && r.apiVersion == $list[0].apiVersion)

  # One check settles any number of owners of one kind.
  mayBlockAll(list): >-
    size($list) <= 2 - (${otherChecks}) ? $list.all(r, $mayBlock(r, r.name)) :
    (${otherChecks}) < 2 && $areOfOneKind($list) && $mayBlock($list[0], $anyName())

  # What owner_rights.yaml asks for. Where the lists are too long to compare, every blocking reference counts as new.
  asker(): authorizer
  askerName(): $requester
  listsFit: size($references) <= 1000 && size($storedReferences) <= 1000
  blockersFit: "!$referencesChange || $listsFit || !$references.exists(r, $isBlocking(r))"
  blockers: >-
    !$referencesChange || !$listsFit ? [] :
    size($blockingReferences) * size($storedReferences) > 640000 ? $blockingReferences : $newlyBlocking
  # The conditions asked about each of these owners by name, and they all need one grant.
  refusalIsProven: >-
    ${isAlone} && $listsAreShort && size($blockers) in [1, 2] && $areOfOneKind($blockers) &&
    (size($exactEntries($blockers[0])) > 0 || $isUnlisted($blockers[0]))

  refusals: >-
    $owners.map(owner, $requesterInWords + ' may not block the deletion of ' + $ownerNames(owner) + ': ' + $obstacle('it', owner))
  guesses: >-
    $owners.filter(owner, owner.state == 'guessed').map(owner, $apiAndKind(owner) +
    ' is not in ownerKinds, so it was guessed to be served as ' + owner.resource + ': add it, with `ownerrefs kinds`')

  # A failed check, or a no about a whole kind, repairs nothing.
  ownersToRepair: >-
    !$asksByName ? [] : [<all>].filter(index, !$isNotRefused($answers[index]))
    .map(index, [$owners[index].apiVersion, $owners[index].kind, $owners[index].name])
  # The API server drops exact duplicates after mutating admission, so those are no change.
  onlyRepeatsStored: >-
    $listsAreShort && $storedReferences == $references.transformList(place, r,
    !$references.exists(earlier, other, earlier < place && other == r), r)
  # Going back to the stored value, even an absent one, is no change and so needs no `delete`.
  repairOf(path, same): >-
    size($same) > 0 && !has($lastOf($same).blockOwnerDeletion) ?
    JSONPatch{op: 'remove', path: $path} : JSONPatch{op: 'replace', path: $path, value: false}
  repairs(): >-
    size($ownersToRepair) == 0 || $onlyRepeatsStored ? [] : $references.transformList(place, r,
    r in $blockers && [r.apiVersion, r.kind, r.name] in $ownersToRepair,
    $repairOf('/metadata/ownerReferences/' + string(place) + '/blockOwnerDeletion', $storedWithUid(r)))

  # The validating policy admits what the repair would cure, because a rollout may not have created the repair yet.
  # So the repair marks a write that it gives up on, such as one padded with duplicates that are dropped later.
  # The API server clears selfLink before it stores an object.
  unrepaired(): "'owner-references-policy/unrepaired'"
  mark(): >-
    $asksByName && !$isOverLimit && !('failed' in $answers) ? [] :
    [JSONPatch{op: 'add', path: '/metadata/selfLink', value: $unrepaired()}]
  awaitsRepair: size($ownersToRepair) > 0 && !($unrepaired() in [object.metadata.?selfLink.orValue('')])

conditions:
  couldObject: >-
    $referencesChange && (!$listsAreShort || ![$newlyBlocking].exists(blocking, $mayBlockAll(blocking))) &&
    !($createsWithOneOwner && $checkOnAllFinalizers(authorizer).allowed())
  couldObjectOnShortCut: >-
    $isBlocking($onlyOwner) &&
    !$checkOnOwner(authorizer, $onlyOwnersGroup, $onlyOwnersResource, $requestNamespace, $onlyOwner.name).allowed() &&
    !$checkOnAllFinalizers(authorizer).allowed()
  sparesAdministrators: true

kubernetes:
  validations:
    - admits: $isWithinLimit
      message: $tooManyOwners($requesterInWords)
    - admits: $isNotRefused($answer<n>)
      message: $refusals[?<n>].orValue('')
    - admits: $noCheckFailed
      message: $unchecked('whether ' + $requesterInWords + ' may block the deletion of its owners')
  grants: $ownerGrants
  repair:
    patch: $repairs() + $mark()
    isAwaited: $awaitsRepair
  # A policy that refuses cannot also warn, so this goes into the policy that warns.
  notice:
    conditions:
      couldObject: >-
        $referencesChange && (size($references) > 200 || $references.exists(r, $isBlocking(r) && size($exactEntries(r)) == 0))
      couldObjectOnShortCut: "false"
    validations:
      - admits: size($guesses) == 0
        message: $oneLine($guesses)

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
