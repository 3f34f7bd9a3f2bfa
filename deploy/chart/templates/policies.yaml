{{- define "policy.manifest" -}}
{{- $values := .root.Values -}}
{{- $readable := list -}}
{{- range include "policy.reads" . | fromJsonArray }}{{ $readable = append $readable (pick . "apiVersion" "kind") }}{{ end -}}
{{- $version := ternary (print "@" $values.module.digest) (print ":" ($values.module.tag | default (print "v" .root.Chart.AppVersion))) (not (empty $values.module.digest)) -}}
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: {{ .name }}
  labels:
    app.kubernetes.io/name: owner-references-policy
spec:
  module: {{ print "registry://" $values.module.repository $version | toJson }}
  policyServer: {{ toJson $values.policyServer.name }}
  # Never monitor: a policy cannot return to it, so a revert in Git would not sync.
  mode: protect
  mutating: {{ .mutating }}
  failurePolicy: {{ .failurePolicy }}
  timeoutSeconds: {{ $values.timeoutSeconds }}
  # The audit scanner's requests have no user.
  backgroundAudit: false
  settings:
    {{- toYaml .settings | nindent 4 }}
  contextAwareResources:
    {{- uniq $readable | toYaml | nindent 4 }}
  rules:
    - apiGroups: ["*"]
      apiVersions: ["*"]
      resources: ["*/*"]
      operations: [CREATE, UPDATE]
  {{- with $values.namespaceSelector.matchExpressions }}
  namespaceSelector:
    matchExpressions:
      {{- toYaml . | nindent 6 }}
  {{- end }}
  matchConditions:
    {{- include "policy.matchConditions" . | fromJsonArray | toYaml | nindent 4 }}
{{- end -}}

{{- $failurePolicy := .Values.failurePolicy | default (ternary "Ignore" "Fail" (eq .Values.variant "warn")) -}}
{{- $settings := include "policy.validatingSettings" . | fromJson -}}
{{ include "policy.manifest" (dict "root" . "name" "owner-references" "mutating" false "failurePolicy" $failurePolicy "settings" $settings) }}
{{- if and (eq .Values.variant "repair") (ne (toString $settings.blockOwnerDeletion) "ignore") }}
---
{{ include "policy.manifest" (dict "root" . "name" "owner-references-repair" "mutating" true "failurePolicy" "Ignore" "settings" (include "policy.repairSettings" . | fromJson)) }}
{{- end }}
