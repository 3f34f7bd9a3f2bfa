# The repair can undo the only change.
dependsOnRepair: true

parts:
  needsDelete: oldObject != null && $referencesChange
  deleteAnswer: "$needsDelete ? $answerIn($checkOnObject('delete', $subresource)) : 'yes'"

conditions:
  checks: "$needsDelete ? 1 : 0"
  couldObject: $needsDelete && !$checkOnObject('delete', $subresource).allowed()

kubernetes:
  validations:
    - admits: $deleteAnswer != 'no'
      message: >-
        $requesterInWords + ' may not change the owner references of ' + $objectInWords + ': it' +
        $needsOnObject('delete', $subresource) + ', or leave them as they are'
    - admits: ${admitsUnchecked} || $deleteAnswer != 'failed'
      message: $unchecked('whether ' + $requesterInWords + ' may change the owner references of ' + $objectInWords)
  grants: "$needsDelete ? [$grantOnObject('delete', $subresource, ${isAlone})] : []"

rego: |
  applies contains "changeOwners" if references_change
