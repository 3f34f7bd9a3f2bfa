{{/* Fails on a setting that CEL cannot honour. It takes the plan. */}}
{{- define "kubernetes.checkSettings" -}}
{{- $instead := "remove it, or use the engine kubewarden or gatekeeper" -}}
{{- if .settings.listCrds -}}
  {{- fail (print "settings.listCrds: the engine kubernetes cannot list CRDs; " $instead) -}}
{{- end -}}
{{- range $rule := .facts.rules }}{{ if ne (get $.effective $rule.id) "ignore" -}}
  {{- if not $rule.kubernetes -}}
    {{- fail (printf "settings.%s: the engine kubernetes cannot look objects up; %s" $rule.id $instead) -}}
  {{- end -}}
  {{- if get $.settings ($rule.getsKindsOf | default "") -}}
    {{- fail (printf "settings.%s: the engine kubernetes cannot look objects up; %s" $rule.getsKindsOf $instead) -}}
  {{- end -}}
  {{- range $key, $pattern := $rule.kubernetes.settingsMustMatch -}}
    {{- if not (regexMatch $pattern (get $.effective $key)) -}}
      {{- fail (printf "settings.%s: the engine kubernetes takes only a value that matches %s; set settings.%s to ignore, or use another engine" $key $pattern $rule.id) -}}
    {{- end -}}
  {{- end -}}
{{- end }}{{ end -}}
{{- end -}}

{{/* The version in which the cluster serves MutatingAdmissionPolicies. It takes the chart's root. */}}
{{- define "kubernetes.mutatingApiVersion" -}}
{{- $served := "" -}}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" -}}
  {{- if $.Capabilities.APIVersions.Has (print . "/MutatingAdmissionPolicy") }}{{ $served = . }}{{ end -}}
{{- end -}}
{{- required (print "variant repair: the engine kubernetes needs MutatingAdmissionPolicy, which this cluster does not serve. "
  "It is on from Kubernetes 1.36, and behind a feature gate from 1.34. "
  "To render without a cluster, pass --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") $served -}}
{{- end -}}

{{/* A policy called .name for .rules, which share their variables, with its binding. .policy is from the plan. */}}
{{- define "kubernetes.policy" -}}
{{- $plan := .plan -}}
{{- $first := first .rules -}}
{{- $kind := .mutates | ternary "MutatingAdmissionPolicy" "ValidatingAdmissionPolicy" -}}
{{- $apiVersion := "admissionregistration.k8s.io/v1" -}}
{{- if .mutates }}{{ $apiVersion = include "kubernetes.mutatingApiVersion" $plan.root }}{{ end -}}
{{- $refuses := eq .policy.role "enforce" -}}

{{- /* The requester is told only the first refusal. As in the plugin, rights to the object itself come first. */ -}}
{{- $onObject := list -}}
{{- range .rules }}{{ if .conditions.checks }}{{ $onObject = append $onObject . }}{{ end }}{{ end -}}
{{- $names := list -}}
{{- $entries := list -}}
{{- range concat $onObject .rules | uniq -}}
  {{- $composed := $.mutates | ternary .kubernetes.mutating .kubernetes.validating -}}
  {{- $names = concat $names $composed.variables -}}
  {{- $entries = concat $entries $composed.entries -}}
{{- end -}}
{{- $context := dict "plan" $plan "rules" .rules "repairs" (eq .policy.role "repair") }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  failurePolicy: {{ if $refuses }}{{ $plan.values.failurePolicy | default "Fail" }}{{ else }}Ignore{{ end }}
  matchConstraints:
    resourceRules:
      - apiGroups: [{{ with $first.onlyFor }}{{ toJson .group }}{{ else }}"*"{{ end }}]
        apiVersions: ["*"]
        resources: [{{ with $first.onlyFor }}{{ toJson .resource }}{{ else }}"*/*"{{ end }}]
        operations: {{ include "policy.operations" .rules }}
    {{- with include "policy.namespaceExpressions" . | fromJsonArray }}
    namespaceSelector:
      matchExpressions:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  # Most writes end here, before the API server evaluates what follows.
  matchConditions:
    {{- include "cel.matchConditions" (dict "plan" $plan "rules" .rules "scope" .policy.scope) | fromJsonArray | toYaml | nindent 4 }}
  variables:
    {{- range uniq $names }}
    - name: {{ . }}
      {{- $text := get (get $plan.facts.variables $first.variables) . }}
      {{- dict "expression" (include "cel.complete" (set $context "text" $text)) | toYaml | nindent 6 }}
    {{- end }}
  {{- if .mutates }}
  reinvocationPolicy: IfNeeded
  mutations:
    {{- toYaml $entries | nindent 4 }}
  {{- else }}
  validations:
    {{- range $entry := $entries }}
    {{- $completed := dict }}
    {{- range $key, $text := $entry }}{{ $_ := set $completed $key (include "cel.complete" (set $context "text" $text)) }}{{ end }}
    {{- list $completed | toYaml | nindent 4 }}
    {{- end }}
  {{- end }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  policyName: {{ .name }}
  {{- if not .mutates }}
  validationActions: [{{ $refuses | ternary "Deny" "Warn" }}, Audit]
  {{- end }}
{{- end -}}
