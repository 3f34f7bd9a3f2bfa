# For `engine: kubernetes`: whether someone may block some owners, as in owner_rights.rs. A rule that sets
# `judgesOwners` gets the validations of dev/xtask/src/chart/each_owner.rs, and must define:
#
#   blockers           the references to judge
#   blockersFit        false if there are too many references to list
#   asker()            the authorizer of whoever needs the right
#   askerName          that user's name, and askerInWords the name as a message shows it
#   refusals           a message for each of `owners`
#   uncheckedTopic     what follows "could not check"
#   refusalIsProven    whether the audit log may call the grants missing
#
# A policy may cost 10,000,000 and an expression 1,000,000, while a check costs 350,000. So each owner has a variable
# of its own. A message cannot ask the authorizer, so each owner also has a validation of its own. The generator
# defines `places`, `questionsLeft`, `firstQuestions` and `answers` for as many owners as fit.

asksByName: size(blockers) <= size(places)

# With more owners than checks, one question a kind covers all its owners.
questions: |-
  blockers.map(r, {'apiVersion': string(r.apiVersion), 'kind': string(r.kind),
  'name': asksByName ? string(r.name) : anyName()})
# CEL cannot drop repeats, so the generator takes out the first question again and again.
withoutFirst(list): list.filter(question, question != list[0])

isOverLimit: "!blockersFit || size(questionsLeft) > 0"
owners: |-
  isOverLimit ? [] : firstQuestions.map(question,
  resolved(question))

mayBlockAnything: checkOnAllFinalizers(asker()).allowed()

ownerNamespace(owner): "owner.scope == 'Namespaced' ? requestNamespace : ''"

# `yes`, `no`, `failed` or `unserved`.
answerAt(place): |-
  size(owners) <= place ? 'yes' : [owners[place]].map(owner,
  owner.state == 'unserved' ? (mayBlockAnything ? 'yes' : 'unserved') :
  answerIn(checkOnOwner(asker(), groupOf(owner), owner.resource, ownerNamespace(owner), owner.name)))[0]

isNotRefused(answer): "!(answer in ['no', 'unserved'])"
noCheckFailed: admitsUnchecked || !('failed' in answers)
isWithinLimit: "!isOverLimit || mayBlockAnything"

ownerNames(owner): |-
  printable(owner.kind) + (!asksByName ? ' owners, which are too many to ask about by name' :
  ' ' + quoted(owner.name))

# The request for a new Namespace is asked about in that namespace, where no Role can be yet.
roleNamespace(owner): "oldObject == null && isClusterScoped ? '' : ownerNamespace(owner)"

wayOut(): "', or set blockOwnerDeletion to false'"

remarkOn(owner): |-
  owner.state == 'list' ? ' (a list cannot be an owner)' : owner.state != 'guessed' ? '' :
  ' (the resource name and scope are a guess: add ' + apiAndKind(owner) + ' to ownerKinds, unless it is not served)'

# What would stand in the way of `who`, were the owner refused.
obstacle(who, owner): |-
  owner.state == 'unserved' ?
  notServed(owner) + ': correct the reference or install the kind' + wayOut() :
  who + needs(roleNamespace(owner), groupOf(owner), owner.resource + '/finalizers', 'update') +
  wayOut() + remarkOn(owner)

tooManyOwners: |-
  'too many owners to check: ' + askerInWords +
  ' needs a ClusterRole with {apiGroups: ["*"], resources: ["*/finalizers"], verbs: [update]}, which covers them all'

grantOfEachOwner: |-
  owners.filter(owner, owner.state != 'unserved').map(owner,
  grant(askerName, roleNamespace(owner), groupOf(owner), owner.resource + '/finalizers', 'update', refusalIsProven))
ownerGrants: |-
  isOverLimit ? [grant(askerName, '', '*', '*/finalizers', 'update', false)] :
  places.filter(place, place < size(grantOfEachOwner) &&
  !places.exists(earlier, earlier < place && grantOfEachOwner[earlier] == grantOfEachOwner[place]))
  .map(place, grantOfEachOwner[place])
