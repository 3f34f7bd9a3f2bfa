accept:
  - {rule: missingFinalizerRule, account: operator, reason: Its overlay has the grant.}
