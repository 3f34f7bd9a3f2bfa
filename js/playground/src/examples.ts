/** The ids of the form's fields. */
export const FIELDS = ["user", "mode", "groups", "subresource", "object", "oldObject", "manifests"] as const;

export type Values = Record<(typeof FIELDS)[number], string>;

export const OPERATOR = "system:serviceaccount:db:operator";

const DEFINITION = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  names: {kind: Database, plural: databases}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true}]
`;

function withRole(resources: string, verbs: string): string {
  return `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: operator, namespace: db}
rules:
  - apiGroups: [example.com]
    resources: [${resources}]
    verbs: [${verbs}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator, namespace: db}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: db}]
---
${DEFINITION}`;
}

const UNOWNED = `apiVersion: v1
kind: Service
metadata:
  name: main
  namespace: db
`;

const OWNED = `${UNOWNED}  ownerReferences:
    - apiVersion: example.com/v1
      kind: Database
      name: main
      uid: d9607e19-f88f-11e6-a518-42010a800195
      blockOwnerDeletion: true
`;

const STATEFUL_SET = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: main, namespace: db}
spec:
  volumeClaimTemplates:
    - metadata:
        name: data
        ownerReferences:
          - apiVersion: example.com/v1
            kind: Database
            name: main
            uid: d9607e19-f88f-11e6-a518-42010a800195
            blockOwnerDeletion: true
`;

const LACKING = withRole("databases, databases/status", "get, watch, update");
const GRANTED = withRole("databases/finalizers", "update");
const BASE = { user: OPERATOR, mode: "deny", groups: "", subresource: "", object: OWNED, oldObject: "" };

export const EXAMPLES: (Values & { title: string })[] = [
  { ...BASE, title: "An operator lacks the finalizers rule", manifests: LACKING },
  { ...BASE, title: "The policy repairs the request", mode: "mutate", manifests: LACKING },
  { ...BASE, title: "The rule grants patch, not update", manifests: withRole("databases/finalizers", "patch") },
  { ...BASE, title: "Adopting an object takes delete", oldObject: UNOWNED, manifests: GRANTED },
  { ...BASE, title: "A volume claim template stops a StatefulSet", object: STATEFUL_SET, manifests: GRANTED },
];
