# Parts for the rules on DELETE, as in src/policy/protection.rs.

protectLabel: oldObject.?metadata.?labels[?'owner-references-policy/protect'].orValue('')
# An aggregated API server may send no object, and one that is terminating is past protecting.
isStanding: oldObject != null && oldObject.?metadata.?deletionTimestamp.orValue(null) == null
isCollector: >-
  $requester in ['system:serviceaccount:kube-system:generic-garbage-collector',
  'system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']
release(): "' label it owner-references-policy/protect=false'"
