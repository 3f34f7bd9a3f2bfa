finalizers: deny
guardedFinalizers: [example.com/backup]
claimsInUse: deny
