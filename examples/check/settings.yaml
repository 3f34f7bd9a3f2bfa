blockOwnerDeletion: mutate
