# For `engine: kubernetes`: whether someone may block some owners, as in owner_rights.rs.
# A rule supplies `blockers`, the references to judge; `blockersFit`, which is false if there are
# too many to list; `asker()` and `askerName()`, the authorizer and the name of whoever needs the right;
# and `refusalIsProven`, for the audit log.
#
# A policy may cost 10,000,000 and an expression 1,000,000, while a check costs 350,000. So each owner has
# a variable of its own. A message cannot ask the authorizer, so each also has a validation of its own.

asksByName: size($blockers) <= <count>

# With more owners than checks, one question a kind covers them all.
questions0: >-
  $blockers.map(r, {'apiVersion': string(r.apiVersion), 'kind': string(r.kind),
  'name': $asksByName ? string(r.name) : $anyName()})
# CEL cannot drop repeats, so each step takes the first question out of those that are left.
questions<n>: $questions<n-1>.filter(question, question != $questions<n-1>[0])

isOverLimit: "!$blockersFit || $questions<last>.exists(question, question != $questions<last>[0])"

owners: >-
  $isOverLimit ? [] : [$questions<all>].filter(left, size(left) > 0).map(left, left[0]).map(q, $resolved(q))

mayBlockAnything: $checkOnAllFinalizers($asker()).allowed()

ownerNamespace(owner): "$owner.scope == 'Namespaced' ? $requestNamespace : ''"

# `yes`, `no`, `failed` or `unserved`.
answerFor(owner): >-
  $owner.state == 'unserved' ? ($mayBlockAnything ? 'yes' : 'unserved') :
  $answerIn($checkOnOwner($asker(), $groupOf($owner), $owner.resource, $ownerNamespace($owner), $owner.name))
answer<n>: "size($owners) <= <n> ? 'yes' : $answerFor($owners[<n>])"
answers: "[$answer<all>]"

isNotRefused(answer): "!($answer in ['no', 'unserved'])"
noCheckFailed: "${admitsUnchecked} || !('failed' in $answers)"
isWithinLimit: "!$isOverLimit || $mayBlockAnything"

ownerNames(owner): >-
  $printable($owner.kind) + ($asksByName ? ' ' + $quoted($owner.name) : ' owners, which are too many to ask about by name')

# The request for a new Namespace is asked about in that namespace, where no Role can be yet.
roleNamespace(owner): "oldObject == null && $isClusterScoped ? '' : $ownerNamespace($owner)"

wayOut(): "', or set blockOwnerDeletion to false'"

remarkOn(owner): >-
  $owner.state == 'list' ? ' (a list cannot be an owner)' : $owner.state != 'guessed' ? '' :
  ' (the resource name and scope are a guess: add ' + $apiAndKind($owner) + ' to ownerKinds, unless it is not served)'

# What stands in the way of `who`, were the owner refused.
obstacle(who, owner): >-
  $owner.state == 'unserved' ? $notServed($owner) + ': correct the reference or install the kind' + $wayOut() :
  $who + $needs($roleNamespace($owner), $groupOf($owner), $owner.resource + '/finalizers', 'update') +
  $wayOut() + $remarkOn($owner)

tooManyOwners(who): >-
  'too many owners to check: ' + $who + $needs('', '*', '*/finalizers', 'update') + ', which covers them all'

grantOfEachOwner: >-
  $owners.filter(owner, owner.state != 'unserved').map(owner,
  $grant($askerName(), $roleNamespace(owner), $groupOf(owner), owner.resource + '/finalizers', 'update', $refusalIsProven))
ownerGrants: >-
  $isOverLimit ? [$grant($askerName(), '', '*', '*/finalizers', 'update', false)] :
  [<all>].filter(index, index < size($grantOfEachOwner) &&
  ![<all>].exists(earlier, earlier < index && $grantOfEachOwner[earlier] == $grantOfEachOwner[index]))
  .map(index, $grantOfEachOwner[index])
