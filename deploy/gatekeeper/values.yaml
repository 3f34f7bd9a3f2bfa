# Values for Gatekeeper's own Helm chart. They affect all your constraints: docs/engines.md explains them.
validatingWebhookTimeoutSeconds: 10
validatingWebhookFailurePolicy: Fail
validatingWebhookCustomRules:
  - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: ["*/*"]}
validatingWebhookMatchConditions:
  # Without this, the provider's SubjectAccessReviews wait for Gatekeeper while Gatekeeper waits for the provider.
  - name: not-a-review
    expression: "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])"
  # While Gatekeeper is down, nodes must still join and stay ready, and the control plane must keep its leaders.
  - name: not-needed-to-run-a-node
    expression: >-
      !(request.resource.resource + '.' + request.resource.group in [
      'leases.coordination.k8s.io', 'nodes.', 'csinodes.storage.k8s.io', 'certificatesigningrequests.certificates.k8s.io'])
      && !('system:nodes' in request.userInfo.?groups.orValue([]))
  # This condition matters only with values-for-deletions.yaml.
  - name: not-a-routine-deletion
    expression: >-
      request.operation != 'DELETE' ||
      !(request.resource.resource + '.' + request.resource.group in ['pods.', 'events.', 'events.events.k8s.io'])
validatingWebhookExemptNamespacesLabels:
  # Add the namespace of your network plugin, if it is another.
  kubernetes.io/metadata.name: [kube-system]
