{{- if .Values.rbac.create -}}
{{- $settings := include "policy.validatingSettings" . | fromJson -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: owner-references-policy
  labels:
    app.kubernetes.io/name: owner-references-policy
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- range include "policy.reads" (dict "root" . "settings" $settings) | fromJsonArray }}
  - apiGroups: [{{ regexReplaceAll "/?[^/]*$" .apiVersion "" | toJson }}]
    resources: [{{ toJson .resource }}]
    verbs: [{{ join ", " .verbs }}]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: owner-references-policy
  labels:
    app.kubernetes.io/name: owner-references-policy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: owner-references-policy
subjects:
  - kind: ServiceAccount
    name: {{ toJson .Values.policyServer.serviceAccount }}
    namespace: {{ toJson .Values.policyServer.namespace }}
{{- end }}
