{{- $plan := dict "root" . -}}
{{- include "policy.plan" $plan -}}
{{- $values := $plan.values -}}
{{- if eq $values.engine "kubewarden" -}}
{{- include "cel.prepare" $plan -}}
{{- $module := include "policy.imageReference" (dict "image" $values.module "key" "module" "target" "push" "chart" .Chart) -}}
{{- $timeoutEval := $values.timeoutEvalSeconds | default (max 2 (sub $values.timeoutSeconds 1)) | int -}}
{{- if gt $timeoutEval (int $values.timeoutSeconds) }}{{ fail "timeoutEvalSeconds: it may be at most timeoutSeconds" }}{{ end -}}
{{- $policies := $plan.policies -}}
{{- if eq $values.variant "warn" -}}
  {{- /* It stays, with no rule, so that applying `warn` over `enforce` ends the refusals without any pruning. */ -}}
  {{- range $plan.policies }}{{ if eq .role "preview" -}}
    {{- $policies = prepend $policies (dict "role" "enforce" "modes" dict "scope" "all" "suffix" .suffix) -}}
  {{- end }}{{ end -}}
{{- end -}}

{{- range $policy := $policies -}}
{{- $rules := .rules -}}
{{- if or $rules (eq .role "enforce") -}}
{{- $settings := include "policy.settings" (dict "plan" $plan "modes" .modes) | fromJson -}}
{{- /* The repair leaves every verdict to the validating policy. */ -}}
{{- if eq .role "repair" }}{{ $_ := set $settings "onHostError" "allow" }}{{ end -}}
{{- $readable := list -}}
{{- range include "policy.reads" (dict "plan" $plan "modes" .modes) | fromJsonArray -}}
  {{- $readable = append $readable (pick . "apiVersion" "kind") -}}
{{- end }}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  {{- /* A policy can move neither to another server nor from protect to monitor, so each gets another name. */}}
  name: owner-references{{ if $values.policyServer.create }}-dedicated{{ end }}{{ if ne .role "enforce" }}-{{ .role }}{{ end }}{{ .suffix }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  module: {{ print "registry://" $module | toJson }}
  policyServer: {{ $values.policyServer.create | default false | ternary "owner-references" $values.policyServer.name | toJson }}
  {{- if has .role (list "warn" "preview") }}
  # In protect mode, a timeout would refuse the write.
  mode: monitor
  {{- else }}
  mode: protect
  {{- end }}
  mutating: {{ eq .role "repair" }}
  failurePolicy: {{ if and $rules (eq .role "enforce") }}{{ $values.failurePolicy | default "Fail" }}{{ else }}Ignore{{ end }}
  timeoutSeconds: {{ $values.timeoutSeconds }}
  timeoutEvalSeconds: {{ $timeoutEval }}
  # The audit scanner's requests have no user.
  backgroundAudit: false
  settings:
    {{- toYaml $settings | nindent 4 }}
  contextAwareResources:
    {{- uniq $readable | toYaml | nindent 4 }}
  {{- with include "policy.namespaceExpressions" (dict "plan" $plan "policy" .) | fromJsonArray }}
  namespaceSelector:
    matchExpressions:
      {{- toYaml . | nindent 6 }}
  {{- end }}
  {{- if $rules }}
  rules:
    - apiGroups: ["*"]
      apiVersions: ["*"]
      resources: ["*/*"]
      operations: {{ include "policy.operations" $rules }}
  matchConditions:
    {{- include "cel.matchConditions" (dict "plan" $plan "rules" $rules "scope" .scope) | fromJsonArray | toYaml | nindent 4 }}
  {{- else }}
  # No rule refuses, so this policy matches nothing.
  rules:
    - apiGroups: [nothing.invalid]
      apiVersions: [v1]
      resources: [nothing]
      operations: [CREATE]
  matchConditions:
    - {name: never, expression: "false"}
  {{- end }}
{{- end -}}
{{- end -}}
{{- end }}
