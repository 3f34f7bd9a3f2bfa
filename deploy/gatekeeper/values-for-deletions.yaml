# For the guard's early refusal, give Gatekeeper's own chart these values after values.yaml. That chart ignores
# enableDeleteOperations beside custom rules. All your constraints are then shown deletions, so check them first.
validatingWebhookCustomRules:
  - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*/*"]}
