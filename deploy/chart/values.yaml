# warn: never refuses. enforce: refuses. repair: turns the flag off, and refuses what that cannot cure.
variant: warn

module:
  repository: registry.example.com/owner-references-policy
  # Defaults to the chart's version, with a leading v.
  tag: ""
  # Wins over the tag. `make push` prints it.
  digest: ""

# The policy's settings: see docs/settings.md. RBAC and matchConditions follow from them.
settings: {}

policyServer:
  name: default
  namespace: kubewarden
  serviceAccount: policy-server

rbac:
  # Without these grants the policy guesses plurals, and cannot check pods or owners.
  create: true

# What happens to a request that needs the policy while the server is down.
# Defaults to Ignore for warn, and to Fail otherwise.
failurePolicy: ""
timeoutSeconds: 10

namespaceSelector:
  # Some Kubewarden releases drop matchLabels from a cluster policy.
  matchExpressions: []
