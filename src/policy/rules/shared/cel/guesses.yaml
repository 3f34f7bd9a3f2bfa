# For the matchConditions of `engine: kubernetes`, which guesses a kind that the table lacks.

mayBlockByGuess(owner, name): >-
  $isUnlisted($owner) &&
  $checkOnOwner(authorizer, $groupOf($owner), $conventionalPlural($owner.kind.lowerAscii()), $requestNamespace, $name).allowed()
