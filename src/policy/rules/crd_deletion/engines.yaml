# The guard's policy, ../cascading_deletion/guard.yaml, is the whole of this rule on every engine.
guard:
  kinds: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}]

conditions: null
kubernetes: null
rego: null
