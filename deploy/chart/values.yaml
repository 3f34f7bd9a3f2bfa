# kubewarden, gatekeeper, or kubernetes for a cluster with no policy engine. See docs/engines.md.
engine: kubewarden

# warn: never refuses. enforce: refuses. repair: turns blockOwnerDeletion off, and refuses what that cannot cure.
variant: warn

# If any are named, enforce and repair act only in these namespaces. Everything else gets warnings.
enforcedNamespaces: []

# The policy's settings: see docs/settings.md. RBAC and matchConditions follow from them.
settings: {}

# Writes in other namespaces are not looked at.
namespaceSelector:
  # Some Kubewarden releases drop matchLabels from a cluster policy.
  matchExpressions: []

# What happens to a write that a rule on deny must judge, when it cannot be evaluated. Defaults to Fail.
# Rules on warn always fail open. Gatekeeper follows settings.onHostError instead.
failurePolicy: ""
timeoutSeconds: 10

rbac:
  # Without these grants the policy guesses plurals, and cannot check pods or owners.
  create: true

flowSchema:
  # Without it, the server's access reviews queue behind the very writes that wait for them.
  create: true

# ---- engine: kubewarden

module:
  # Without a tag or digest. The chart refuses the placeholder registry.example.com/owner-references-policy.
  repository: registry.example.com/owner-references-policy
  # Defaults to the chart's version, with a leading v.
  tag: ""
  # Wins over the tag. `make push` prints it.
  digest: ""

# When Kubewarden cuts an evaluation off. Defaults to one second less than timeoutSeconds.
timeoutEvalSeconds: null

policyServer:
  # Recommended: a PolicyServer for this policy alone, with a ServiceAccount of its own.
  create: false
  # For `create`: the policy-server image that matches your Kubewarden controller.
  image: ""
  replicas: 2
  # For `create`: further fields of the PolicyServer's spec, such as imagePullSecret or verificationConfig.
  spec: {}
  # Where Kubewarden is installed.
  namespace: kubewarden
  # The existing PolicyServer to use without `create`, and its ServiceAccount.
  name: default
  serviceAccount: policy-server

# ---- engine: gatekeeper

gatekeeper:
  # Where Gatekeeper is installed. The provider runs there too.
  namespace: gatekeeper-system
  # Set this to false for the first install, until the provider is ready and Gatekeeper has made the constraints' CRD.
  constraints: true
  # The provider's image, from `make push-image`.
  image:
    repository: ""
    tag: ""
    digest: ""
  imagePullSecrets: []
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}
  # The provider's certificate, for owner-references-provider.<namespace>.svc. Set secretName or issuerRef.
  tls:
    # A Secret of type kubernetes.io/tls.
    secretName: ""
    # A cert-manager issuer, such as {kind: ClusterIssuer, name: internal-ca}.
    issuerRef: {}
    # The CA that signs the certificate, as PEM or as PEM in base64. Gatekeeper trusts the provider by it.
    caBundle: ""
  # How the provider recognizes Gatekeeper.
  client:
    # The Secret whose ca.crt signs Gatekeeper's client certificate.
    caSecretName: gatekeeper-webhook-server-cert
    # A name in that certificate. Defaults to gatekeeper-webhook-service.<namespace>.svc.
    dnsName: ""
