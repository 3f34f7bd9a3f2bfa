# Helm values of format version 2, with the keys that it added. Never edit this file.
engine: gatekeeper
variant: enforce
enforcedNamespaces: [shop]
settings:
  finalizers: deny
  claimsInUse: warn
  exempt: {groups: ["break-*"]}
flowSchema: {create: false}
timeoutSeconds: 12
timeoutEvalSeconds: 5
policyServer: {create: false, image: "", replicas: 3, spec: {}}
gatekeeper:
  namespace: gatekeeper-system
  constraints: true
  image: {repository: registry.example.com/policies/provider, tag: v0.1.0, digest: ""}
  imagePullSecrets: [{name: pull}]
  replicas: 3
  resources: {limits: {memory: 512Mi}}
  tls: {secretName: provider-tls, issuerRef: {}, caBundle: "-----BEGIN CERTIFICATE-----"}
  client: {caSecretName: gatekeeper-webhook-server-cert, dnsName: gatekeeper.example.com}
