{{- $release := include "policy.release" . | fromJson -}}
{{- if $release.values.rbac.create -}}
{{- range $key, $server := include "policy.servers" $release | fromJson }}
{{- $name := eq $key "main" | ternary "owner-references-policy" .name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "policy.labels" . | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  {{- include "policy.labels" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    {{- toYaml .account | nindent 4 }}
{{- end }}
{{- end }}
