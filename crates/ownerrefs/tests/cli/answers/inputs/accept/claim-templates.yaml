accept:
  - {rule: claimTemplates, resource: deployments.apps, reason: The cluster has the grant.}
