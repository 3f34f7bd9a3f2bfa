# What the manual's commands expect of a Kubewarden install. No controller acts on these objects.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteradmissionpolicies.policies.kubewarden.io}
spec:
  group: policies.kubewarden.io
  names: {kind: ClusterAdmissionPolicy, plural: clusteradmissionpolicies}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {module: {type: string}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: policyservers.policies.kubewarden.io}
spec:
  group: policies.kubewarden.io
  names: {kind: PolicyServer, plural: policyservers}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: v1
kind: Namespace
metadata: {name: kubewarden}
---
apiVersion: policies.kubewarden.io/v1
kind: PolicyServer
metadata: {name: default}
spec: {image: registry.test/policy-server}
---
# It has no rules, so it is never called.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: kw.cap.owner-references}
webhooks:
  - name: kw.cap.owner-references.kubewarden.admission
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: kubewarden, name: policy-server-default}}
    matchConditions: [{name: a-rule-could-object, expression: "false"}]
