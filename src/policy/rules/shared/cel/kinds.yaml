# Definitions that find an owner's resource and scope. `settings.kinds` maps an API group and a kind to an entry:
# [resource, '/v1', '/v2', ...], with 'Cluster' after the resource if the kind is cluster-scoped. The resource is empty
# if it is the kind in lower case with an s.

groupOf(owner): "owner.apiVersion.contains('/') ? owner.apiVersion.split('/')[0] : ''"
versionOf(owner): "'/' + owner.apiVersion.substring(owner.apiVersion.indexOf('/') + 1)"

# Longer text is no kind, and taking such text apart could overrun the cost limit.
isShort(owner): size(owner.apiVersion) + size(owner.kind) <= 400

kindsInGroupOf(owner): settings.kinds[?groupOf(owner)].orValue({})
resourceIn(entry, kind): "entry[0] == '' ? kind.lowerAscii() + 's' : entry[0]"
isClusterWide(entry): "'Cluster' in entry"
scopeIn(entry): "isClusterWide(entry) ? 'Cluster' : 'Namespaced'"

# A list of the table's entry for exactly this kind and version, or an empty list.
exactEntries(owner): |-
  !isShort(owner) ? [] :
  [kindsInGroupOf(owner)[?owner.kind].orValue([])]
  .filter(found, versionOf(owner) in found)

# The remaining definitions are for `engine: kubernetes`, which has no server to ask about odd spellings.

couldBeServed(owner): |-
  isShort(owner) && owner.kind.matches('^[A-Za-z0-9.-]+$') &&
  owner.apiVersion.matches('^([A-Za-z0-9.-]*/)?([A-Za-z0-9.-]*|__internal)$')

isKubernetesApi(owner): groupOf(owner) + versionOf(owner) in kubernetesApis

# Whether the table holds every kind that the owner's API can have.
isComplete(owner): groupOf(owner) in completeGroups || isKubernetesApi(owner)

# A list of the table's spelling of the owner's kind, or an empty list. Kubernetes also takes a kind in lower case.
listedKinds(owner): |-
  owner.kind in kindsInGroupOf(owner) ? [owner.kind] :
  owner.kind.lowerAscii() != owner.kind ? [] :
  kindsInGroupOf(owner).filter(listed, listed.lowerAscii() == owner.kind)

# The table lacks the kind in every version, although the kind could be served.
isUnlisted(owner): |-
  couldBeServed(owner) && size(listedKinds(owner)) == 0 && !owner.kind.endsWith('List') && !isComplete(owner)

# Without a version, Kubernetes looks in every version.
servesVersion(entry, owner): |-
  versionOf(owner) in entry || versionOf(owner) in ['/', '/__internal']

# Each of the next three is a list of at most one [state, resource, scope].
asKind(owner): |-
  listedKinds(owner).map(listed, [kindsInGroupOf(owner)[listed]].map(found,
  [servesVersion(found, owner) ? 'kind' : '', string(resourceIn(found, listed)), scopeIn(found)])[0])
asListType(owner): |-
  !owner.kind.endsWith('List') ? [] :
  [kindsInGroupOf(owner)[?owner.kind.substring(0, size(owner.kind) - 4)].orValue([])]
  .filter(found, size(found) > 0)
  .map(found, [servesVersion(found, owner) ? 'list' : '', owner.kind.lowerAscii() + 's', scopeIn(found)])
# Every API has the bare kind List.
asBareList(owner): |-
  owner.kind != 'List' ? [] :
  [[isKubernetesApi(owner) || (versionOf(owner) in ['/', '/__internal'] && groupOf(owner) in settings.kinds) ?
  'list' : '', 'lists', 'Cluster']]

conventionalPlural(lower): |-
  lower.matches('(ss|us|is|as|os|ns|x|z|ch|sh)$') && !lower.endsWith('ions') ? lower + 'es' :
  lower.endsWith('s') ? lower :
  lower.matches('(^|[^aeiou])y$') ? lower.substring(0, size(lower) - 1) + 'ies' : lower + 's'

mappingOf(owner): |-
  !couldBeServed(owner) ? ['unserved', '', ''] :
  (asKind(owner) +
  asListType(owner) +
  asBareList(owner) +
  [['', conventionalPlural(owner.kind.lowerAscii()), 'Namespaced']])[0]

# An owner with its `state`: `kind` or `list` if the table has the kind, and else `unserved` or `guessed`.
resolved(owner): |-
  [mappingOf(owner)].map(mapping, {
  'apiVersion': string(owner.apiVersion), 'kind': string(owner.kind), 'name': string(owner.name),
  'state': mapping[0] != '' ? string(mapping[0]) : isComplete(owner) ? 'unserved' : 'guessed',
  'resource': string(mapping[1]), 'scope': string(mapping[2])})[0]
