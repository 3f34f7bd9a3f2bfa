definitions:
  guarded: "['orphan', 'foregroundDeletion'] + settings.guardedFinalizers"
  # Where the lists are too long to search, any change counts as removing every guarded finalizer.
  removed: |-
    oldObject == null ? [] : [storedFinalizers].map(before,
    [finalizers].map(after, before == after ? [] :
    size(guarded) * (size(before) + size(after) + 20) > 50000 ?
    guarded :
    guarded.filter(name, name in before && !(name in after)))[0])[0]
  removesGuarded: size(removed) > 0
  finalizersAnswer: "!removesGuarded ? 'yes' : answerIn(checkOnObject('update', 'finalizers'))"
  harm: |-
    removed[0] == 'orphan' ? 'its dependents would be deleted' :
    removed[0] == 'foregroundDeletion' ? 'it would go before its dependents' : 'its clean-up would be skipped'
  removedInWords: removed.map(finalizer, quoted(finalizer)).join(', ')

conditions:
  checks: "removesGuarded ? 1 : 0"
  couldObject: |-
    removesGuarded &&
    !checkOnObject('update', 'finalizers').allowed()
  sparesAdministrators: true

kubernetes:
  validations:
    - admits: finalizersAnswer != 'no'
      message: |-
        !removesGuarded ? '' : requesterInWords + ' may not remove ' + removedInWords + ' from ' +
        objectInWords + ' (' + harm + '): it' +
        needsOnObject('update', 'finalizers') + ', or leave the finalizer to its controller'
    - admits: admitsUnchecked || finalizersAnswer != 'failed'
      message: unchecked('whether ' + requesterInWords + ' may remove ' + removedInWords)
  # The other rules of a policy object only when the references change.
  grants: |-
    removesGuarded ? [grantOnObject('update', 'finalizers', isOnlyRule || references == storedReferences)] : []

rego: |
  applies contains "finalizers" if {
    some finalizer in array.concat(["orphan", "foregroundDeletion"], settings.guardedFinalizers)
    finalizer in removed_finalizers
  }
