# What `ownerrefs` needs to see a whole cluster. It changes nothing, but it is not harmless: ownerrefs
# asks only for the metadata of Secrets, yet RBAC has no verb for that, so whoever is bound to this
# role can read every object whole, Secrets included. docs/ownerrefs.md shows how to bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ownerrefs-reader
rules:
  # `get` on `*` would also allow nodes/proxy and pods/exec, which can run commands in containers.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  # An access review is a question, and stores nothing.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
