# The repair can undo the only change.
dependsOnRepair: true

definitions:
  mayNeedDelete: oldObject != null && referencesMayChange
  needsDelete: oldObject != null && referencesChange
  deleteAnswer: "!needsDelete ? 'yes' : answerIn(checkOnObject('delete', subresource))"

conditions:
  checks: "mayNeedDelete ? 1 : 0"
  couldObject: |-
    mayNeedDelete &&
    !checkOnObject('delete', subresource).allowed()

kubernetes:
  validations:
    - admits: deleteAnswer != 'no'
      message: |-
        requesterInWords + ' may not change the owner references of ' + objectInWords + ': it' +
        needsOnObject('delete', subresource) + ', or leave them as they are'
    - admits: admitsUnchecked || deleteAnswer != 'failed'
      message: unchecked('whether ' + requesterInWords + ' may change the owner references of ' + objectInWords)
  grants: "needsDelete ? [grantOnObject('delete', subresource, isOnlyRule)] : []"

rego: |
  applies contains "changeOwners" if references_change
