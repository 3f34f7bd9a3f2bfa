# Parts that find an owner's resource and scope. The chart's table maps an API group and a kind in
# lower case to an entry: [kind, resource, scope, '/v1', '/v2', ...].

kinds: ${kinds}

groupOf(owner): "$owner.apiVersion.contains('/') ? $owner.apiVersion.split('/')[0] : ''"
versionOf(owner): "'/' + $owner.apiVersion.substring($owner.apiVersion.indexOf('/') + 1)"

# Longer text is no kind, and taking it apart could overrun the cost limit.
isShort(owner): size($owner.apiVersion) + size($owner.kind) <= 400

entryOf(owner, kind): $kinds[?$groupOf($owner)][?$kind.lowerAscii()].orValue(['', '', 'Cluster'])

# The table leaves out a resource that is the kind in lower case with an s.
resourceIn(entry): "$entry[1] == '' ? $entry[0].lowerAscii() + 's' : $entry[1]"
isNamespaced(entry): $entry[2] == 'Namespaced'

# A list of the table's entry for exactly this kind and version, or an empty one.
exactEntries(owner): >-
  $isShort($owner) ?
  [$entryOf($owner, $owner.kind)].filter(found, found[0] == $owner.kind && $versionOf($owner) in found) : []

# The remaining parts are for `engine: kubernetes`, which has no server to ask about odd spellings.

couldBeServed(owner): >-
  $isShort($owner) && $owner.kind.matches('^[A-Za-z0-9.-]+$') &&
  $owner.apiVersion.matches('^([A-Za-z0-9.-]*/)?([A-Za-z0-9.-]*|__internal)$')

isKubernetesApi(owner): $groupOf($owner) + $versionOf($owner) in ${kubernetesApis}

# Whether the table holds every kind that this API can have.
isComplete(owner): $groupOf($owner) in ${completeGroups} || $isKubernetesApi($owner)

# A kind that the table lacks in every spelling and version, although it could be served.
isUnlisted(owner): >-
  $couldBeServed($owner) && $entryOf($owner, $owner.kind)[0] == '' && !$owner.kind.endsWith('List') && !$isComplete($owner)

# Without a version, Kubernetes looks in every one. Every API has the bare kind List.
servesVersion(entry, owner): >-
  $versionOf($owner) in $entry ||
  ($versionOf($owner) in ['/', '/__internal'] && $groupOf($owner) in $kinds) ||
  ($owner.kind == 'List' && $isKubernetesApi($owner))

# Each of these two is a list of at most one [state, resource, scope].
asKind(owner): >-
  [$entryOf($owner, $owner.kind)]
  .filter(found, found[0] != '' && (found[0] == $owner.kind || $owner.kind.lowerAscii() == $owner.kind))
  .map(found, [$servesVersion(found, $owner) ? 'kind' : '', string($resourceIn(found)), string(found[2])])
asListType(owner): >-
  !$owner.kind.endsWith('List') ? [] :
  [$entryOf($owner, $owner.kind.substring(0, size($owner.kind) - 4))]
  .filter(found, found[0] + 'List' == $owner.kind)
  .map(found, [$servesVersion(found, $owner) ? 'list' : '', $owner.kind.lowerAscii() + 's', string(found[2])])

conventionalPlural(lower): >-
  $lower.matches('(ss|us|is|as|os|ns|x|z|ch|sh)$') && !$lower.endsWith('ions') ? $lower + 'es' :
  $lower.endsWith('s') ? $lower :
  $lower.matches('(^|[^aeiou])y$') ? $lower.substring(0, size($lower) - 1) + 'ies' : $lower + 's'

mappingOf(owner): >-
  !$couldBeServed($owner) ? ['unserved', '', ''] :
  ($asKind($owner) + $asListType($owner) + [['', $conventionalPlural($owner.kind.lowerAscii()), 'Namespaced']])[0]

# An owner with its `state`: `kind` or `list` if the table has it, and else `unserved` or `guessed`.
resolved(owner): >-
  [$mappingOf($owner)].map(mapping, {
  'apiVersion': string($owner.apiVersion), 'kind': string($owner.kind), 'name': string($owner.name),
  'state': mapping[0] != '' ? string(mapping[0]) : $isComplete($owner) ? 'unserved' : 'guessed',
  'resource': string(mapping[1]), 'scope': string(mapping[2])})[0]
