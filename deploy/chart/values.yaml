# What runs the rules: kubewarden, gatekeeper, or kubernetes for a cluster with no policy engine. See docs/engines.md.
engine: kubewarden

# What happens to a write that breaks a rule that is set to deny.
#   warn:    it is admitted with a warning.
#   enforce: it is refused.
#   repair:  blockOwnerDeletion is set to false if that makes the write acceptable. Otherwise it is refused.
#   guard:   no write is checked. Only the deletion guard is installed, which needs no engine. See docs/guard.md.
variant: warn

# If this list is not empty, enforce and repair act only in these namespaces. All other writes get warnings.
enforcedNamespaces: []

# The policy's settings: see docs/settings.md. The chart derives its RBAC and matchConditions from them.
settings: {}

# Resources that no rule is shown, such as leases.coordination.k8s.io, pods/status, deployments.apps/status or "*/status".
# docs/engines.md recommends a list, and says what that gives up.
skipResources: []

# Gives the policies rules with no wildcard: for the built-in resources that commonly have owners and for those of
# settings.ownerKinds, less skipResources. GKE Autopilot needs this. docs/engines.md says what it gives up.
onlyListedResources: false

# For the guard's early refusal: further kinds of owners that the server may get and list, each an apiVersion and a kind.
# It always reads Namespaces, StatefulSets and the protected kinds. A custom kind must also be in settings.ownerKinds.
readableKinds: []

# Writes in namespaces that this selector does not match are not checked at all.
namespaceSelector:
  # There is no matchLabels, because some Kubewarden releases drop it from a ClusterAdmissionPolicy.
  matchExpressions: []

# What happens to a write when the rules that are set to deny cannot be evaluated: Fail (the default) or Ignore.
# Rules that are set to warn always fail open, and the guard needs no server. With Gatekeeper, settings.onHostError applies instead.
failurePolicy: ""
timeoutSeconds: 10

rbac:
  # Creates the ClusterRole that the settings need. Without those permissions, the policy guesses the
  # resource names of custom kinds, and cannot read pods or owners.
  create: true

flowSchema:
  # Gives the server its own API priority level. Without it, the server's SubjectAccessReviews queue
  # behind the writes that are waiting for their answers.
  create: true

keeper:
  # Runs `ownerrefs guard keep` as a CronJob in the release's namespace. See docs/guard.md.
  enabled: false
  schedule: "*/5 * * * *"
  # The image from `make push-image`. Defaults to gatekeeper.image.
  image:
    repository: ""
    tag: ""
    digest: ""
  imagePullSecrets: []
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

# ---- engine: kubewarden

module:
  # The module's OCI repository, without a tag or digest.
  # The chart refuses the placeholder registry.example.com/owner-references-policy.
  repository: registry.example.com/owner-references-policy
  # Defaults to the chart's version, with a leading v.
  tag: ""
  # If set, it is used instead of the tag. `make push` prints it.
  digest: ""

# The seconds after which Kubewarden stops an evaluation. Defaults to one second less than timeoutSeconds.
timeoutEvalSeconds: null

# Adds a policy for Kubewarden's audit scanner, which then reports invalid owner references on stored objects.
backgroundAudit: false

policyServer:
  # Recommended. Creates a PolicyServer for this policy alone, with a ServiceAccount of its own.
  create: false
  # The policy-server image that matches your Kubewarden controller. `create` needs it. So does the guard's early
  # refusal, which runs on a PolicyServer of its own, and is off without the image.
  image: ""
  replicas: 2
  # Further fields of each created PolicyServer's spec, such as imagePullSecret or verificationConfig.
  spec: {}
  # Where Kubewarden is installed.
  namespace: kubewarden
  # If create is false: the existing PolicyServer to use, and its ServiceAccount.
  name: default
  serviceAccount: policy-server

# ---- engine: gatekeeper

gatekeeper:
  # Where Gatekeeper is installed. The chart's external data provider runs there too.
  namespace: gatekeeper-system
  # Set this to false for the first install, until the provider is ready and Gatekeeper has created the
  # CustomResourceDefinition of the constraints.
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
    # The CA that signs the certificate, as PEM or as PEM in base64. Gatekeeper uses it to verify the provider.
    caBundle: ""
  # How the provider recognizes Gatekeeper.
  client:
    # The Secret whose ca.crt signs Gatekeeper's client certificate.
    caSecretName: gatekeeper-webhook-server-cert
    # A DNS name that the client certificate must have. Defaults to gatekeeper-webhook-service.<namespace>.svc.
    dnsName: ""
