# For `engine: kubernetes`: the phrases of src/policy/words.

printable(text): |-
  size(text) <= 253 && text.matches(r'^[^\pC\x{2028}\x{2029}\x{FFFE}\x{FFFF}]*$') ?
  string(text) : '(unprintable or too long)'
quoted(text): strings.quote(printable(text))
yamlName(text): |-
  text.matches('^[a-z][a-z0-9./-]*$') && !(text in ['y', 'n', 'yes', 'no', 'on', 'off', 'true', 'false', 'null']) ?
  string(text) : strings.quote(text)

requesterInWords: printable(requester)
objectInWords: request.kind.kind + ' ' + quoted(objectName)
apiAndKind(owner): |-
  printable(owner.apiVersion) + ' ' +
  printable(owner.kind)
notServed(owner): apiAndKind(owner) + ' is not served'

# An authorizer that failed has not said no.
answerIn(decision): |-
  [decision]
  .map(made, made.allowed() ? 'yes' : made.errored() ? 'failed' : 'no')[0]

admitsUnchecked: settings.onHostError == 'allow'
unchecked(topic): "'could not check ' + topic + ': the authorizer failed; retry'"

needs(space, group, resource, verb): |-
  ' needs a ' + (space == '' ? 'ClusterRole' : 'Role in namespace ' + space) + ' with {apiGroups: [' +
  yamlName(group) + '], resources: [' +
  yamlName(resource) + '], verbs: [' + verb + ']}'

ownResource(sub): "request.resource.resource + (sub == '' ? '' : '/' + sub)"
needsOnObject(verb, sub): needs(requestNamespace, request.resource.group, ownResource(sub), verb)

# The match conditions of a policy with one rule show that this very rule objects.
isOnlyRule: size(settings.rules) == 1

# An entry of the audit annotation `grants`. An annotation cannot ask the authorizer, so it lists every right that
# the write needs. `isProven` says that the match conditions leave no doubt that the right is missing.
grant(who, space, group, resource, verb, isProven): |-
  '{"rule":"' + ruleId() + '","effect":"warn","user":' + quoted(who) +
  ',"namespace":' + quoted(space) +
  ',"apiGroup":' + quoted(group) +
  ',"resource":' + quoted(resource) +
  ',"verb":"' + verb + '"' + (isProven ? '}' : ',"unconfirmed":true}')

grantOnObject(verb, sub, isProven): |-
  grant(requester, requestNamespace, request.resource.group, ownResource(sub), verb, isProven)

# The API server replaces a message of over 5 kB.
oneLine(sentences): |-
  size(bytes(sentences.join('; '))) <= 3800 ? sentences.join('; ') :
  sentences[0] + '; and ' + string(size(sentences) - 1) + ' more findings'
