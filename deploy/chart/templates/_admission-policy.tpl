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

{{/* What a policy for .rules is never shown, as JSON. Unlike a matchCondition, this spares the API server all work. */}}
{{- define "kubernetes.excludedResources" -}}
{{- $excluded := .plan.skipped -}}
{{- if not (first .rules).targets -}}
  {{- range list "authentication.k8s.io" "authorization.k8s.io" }}{{ $excluded = append $excluded (dict "group" . "resource" "*") }}{{ end -}}
  {{- range $ignored := (first .rules).ignores -}}
    {{- $byAll := true -}}
    {{- range $.rules }}{{ $byAll = and $byAll (has $ignored .ignores) }}{{ end -}}
    {{- if $byAll }}{{ $excluded = append $excluded $ignored }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $entries := list -}}
{{- range uniq $excluded -}}
  {{- $entries = append $entries (dict "apiGroups" (list .group) "apiVersions" (list "*") "resources" (list .resource) "operations" (list "*")) -}}
{{- end -}}
{{- toJson $entries -}}
{{- end -}}

{{/*
Fills .spec with the validations, mutations and audit annotations of .policy for its .rules, and with their variables.
*/}}
{{- define "kubernetes.expressions" -}}
{{- $context := dict "plan" .plan "rules" .rules "repairs" (eq .policy.role "after-repair") -}}
{{- $names := list -}}
{{- $orAwaitsRepair := "" -}}
{{- $logged := dict -}}
{{- $onObject := list -}}
{{- range .rules -}}
  {{- if .conditions.checks }}{{ $onObject = append $onObject . }}{{ end -}}
  {{- if eq $.policy.role "repair" -}}
    {{- $names = concat $names .kubernetes.patch.variables -}}
    {{- $_ := set $.spec "mutations" (list (dict "patchType" "JSONPatch" "jsonPatch" (pick .kubernetes.patch "expression"))) -}}
  {{- else if not $.policy.refuses -}}
    {{- range $key, $list := pick .kubernetes "grants" "warned" -}}
      {{- $names = concat $names .variables -}}
      {{- $_ := set $logged $key (append (get $logged $key | default list) (printf "(%s)" .expression)) -}}
    {{- end -}}
  {{- else if $.plan.reliesOnRepair -}}
    {{- with .kubernetes.awaitsRepair }}{{ $names = concat $names .variables }}{{ $orAwaitsRepair = print " || " .expression }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- if ne .policy.role "repair" -}}
  {{- $validations := list -}}
  {{- /* The requester is told only the first refusal. As in the plugin, rights to the object itself come first. */ -}}
  {{- range $rule := concat $onObject .rules | uniq -}}
    {{- $names = concat $names .kubernetes.validating.variables -}}
    {{- range $entry := deepCopy .kubernetes.validating.entries -}}
      {{- if and $orAwaitsRepair $rule.dependsOnRepair }}{{ $_ := set $entry "expression" (printf "(%s)%s" .expression $orAwaitsRepair) }}{{ end -}}
      {{- range $key, $text := $entry }}{{ $_ := set $entry $key (include "cel.complete" (set $context "text" $text)) }}{{ end -}}
      {{- $validations = append $validations $entry -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set .spec "validations" $validations -}}
{{- end -}}

{{- $variables := list -}}
{{- $known := get .plan.facts.variables (first .rules).variables -}}
{{- range uniq $names -}}
  {{- $variables = append $variables (dict "name" . "expression" (include "cel.complete" (set $context "text" (get $known .)))) -}}
{{- end -}}
{{- /* The API server's own annotation keeps only the first failure of a request. */ -}}
{{- $asText := dict "grants" "size(variables.grants) == 0 ? '' : '[' + variables.grants.join(',') + ']'" "warned" "variables.warned.join('; ')" -}}
{{- range $key, $lists := $logged -}}
  {{- $variables = append $variables (dict "name" $key "expression" (include "cel.complete" (set $context "text" (join " +\n" $lists)))) -}}
  {{- $_ := set $.spec "auditAnnotations" (append ($.spec.auditAnnotations | default list) (dict "key" $key "valueExpression" (get $asText $key))) -}}
{{- end -}}
{{- $_ := set .spec "variables" $variables -}}
{{- end -}}

{{/*
A policy for .rules, which share their variables, and its binding. .policy is from the plan, and .suffix ends both names.

The policy is named for its role, so a binding that refuses never names one that was written to warn. The binding of the
rules on deny keeps one name in every variant, and changes its policy and its action in a single write.
*/}}
{{- define "kubernetes.policy" -}}
{{- $mutates := eq .policy.role "repair" -}}
{{- $kind := $mutates | ternary "MutatingAdmissionPolicy" "ValidatingAdmissionPolicy" -}}
{{- $apiVersion := "admissionregistration.k8s.io/v1" -}}
{{- if $mutates }}{{ $apiVersion = include "kubernetes.mutatingApiVersion" .plan.root }}{{ end -}}
{{- $name := print "owner-references-" .policy.role .policy.suffix .suffix -}}
{{- $expressions := dict -}}
{{- include "kubernetes.expressions" (set . "spec" $expressions) }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- include "policy.labels" . | nindent 2 }}
  {{- with include "policy.guardAnnotation" . }}
  annotations:
    {{ . }}
  {{- end }}
spec:
  failurePolicy: {{ include "policy.failurePolicy" . }}
  matchConstraints:
    resourceRules:
      {{- range include "policy.resourceRules" .rules | fromJsonArray }}
      - {{ toJson . }}
      {{- end }}
    {{- with include "kubernetes.excludedResources" . | fromJsonArray }}
    excludeResourceRules:
      {{- range . }}
      - {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- with .policy.objectSelector }}
    objectSelector: {{ toJson . }}
    {{- end }}
    {{- with include "policy.namespaceExpressions" . | fromJsonArray }}
    namespaceSelector:
      matchExpressions:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- if $mutates }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  # Most writes end here, before the API server evaluates what follows.
  matchConditions:
    {{- include "cel.matchConditions" . | fromJsonArray | toYaml | nindent 4 }}
  {{- toYaml $expressions | nindent 2 }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}Binding
metadata:
  name: {{ include "policy.name" .policy }}{{ .suffix }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  policyName: {{ $name }}
  {{- if not $mutates }}
  validationActions: [{{ if .policy.refuses }}Deny{{ else }}Warn{{ end }}, Audit]
  {{- end }}
{{- end -}}
