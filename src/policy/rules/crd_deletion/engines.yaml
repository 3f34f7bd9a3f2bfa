onlyFor: {group: apiextensions.k8s.io, resource: customresourcedefinitions}

followsKindsOf: []

parts:
  isKept: $isResource('apiextensions.k8s.io', 'customresourcedefinitions') && $isStanding && $protectLabel != 'false'
  refusal: "'deleting ' + $objectInWords + ' would also delete any instances that it has: if they may go,' + $release()"

conditions:
  couldObject: $isKept

kubernetes:
  validations:
    - admits: "!$isKept"
      message: $refusal
  warned: "[$refusal]"

rego: |
  certain_refusals contains {"rule": "crdDeletion", "msg": message} if {
    is_resource("apiextensions.k8s.io", "customresourcedefinitions")
    is_standing
    protect_label != "false"
    message := sprintf("deleting %s would also delete any instances that it has: if they may go, %s", [deleted_in_words, release])
  }
