{{- $plan := dict "root" . -}}
{{- include "policy.plan" $plan -}}
{{- $account := include "policy.serviceAccount" $plan -}}
{{- if and $account $plan.values.rbac.create -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: owner-references-policy
  {{- include "policy.labels" . | nindent 2 }}
rules:
  {{- include "policy.rbacRules" $plan | fromJsonArray | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: owner-references-policy
  {{- include "policy.labels" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: owner-references-policy
subjects:
  - kind: ServiceAccount
    {{- fromJson $account | toYaml | nindent 4 }}
{{- end }}
