accept:
  - {rule: misspeltFinalizers, resource: things.other.example.org, reason: Nothing blocks these.}
