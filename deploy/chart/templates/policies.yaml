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
  {{- /* These stay, with no rule, so that applying `warn` over another variant ends the refusals without any pruning. */ -}}
  {{- $policies = prepend $policies (dict "role" "repair" "modes" dict "scope" "all" "suffix" "" "stays" true) -}}
  {{- range $plan.policies }}{{ if eq .role "preview" -}}
    {{- $policies = prepend $policies (dict "role" "enforce" "modes" dict "scope" "all" "suffix" .suffix) -}}
  {{- end }}{{ end -}}
{{- end -}}

{{- range $policy := $policies -}}
{{- $rules := .rules -}}
{{- if or $rules .stays (eq .role "enforce") -}}
{{- $settings := include "policy.settings" (dict "plan" $plan "modes" .modes) | fromJson -}}
{{- if and (eq .role "repair") (not .refuses) }}{{ $_ := set $settings "onHostError" "allow" }}{{ end -}}
{{- /* This only changes the words, since monitor mode drops a patch. */ -}}
{{- if eq .role "after-repair" }}{{ $_ := set $settings "blockOwnerDeletion" "mutate" }}{{ end -}}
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
  {{- with include "policy.guardAnnotation" (dict "plan" $plan "policy" .) }}
  annotations:
    {{ . }}
  {{- end }}
spec:
  module: {{ print "registry://" $module | toJson }}
  policyServer: {{ $values.policyServer.create | default false | ternary "owner-references" $values.policyServer.name | toJson }}
  {{- if has .role (list "warn" "preview" "after-repair") }}
  # In protect mode, a timeout would refuse the write.
  mode: monitor
  {{- else }}
  mode: protect
  {{- end }}
  mutating: {{ eq .role "repair" }}
  failurePolicy: {{ include "policy.failurePolicy" (dict "plan" $plan "policy" .) }}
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
  {{- with .objectSelector }}
  objectSelector: {{ toJson . }}
  {{- end }}
  {{- if $rules }}
  rules:
    {{- include "policy.resourceRules" $rules | fromJsonArray | toYaml | nindent 4 }}
  matchConditions:
    {{- include "cel.matchConditions" (dict "plan" $plan "rules" $rules "policy" .) | fromJsonArray | toYaml | nindent 4 }}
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
