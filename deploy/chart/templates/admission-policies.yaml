{{- $release := include "policy.release" . | fromJson -}}
{{- if eq $release.values.engine "kubernetes" -}}
{{- $expressions := .Files.Get "files/kubernetes.yaml" | fromYaml -}}
{{- $names := list -}}
{{- range $policy := $release.policies }}
{{- $context := dict "release" $release "policy" . "expressions" $expressions -}}
{{- $ruleSet := include "cel.ruleSet" $context | fromJson -}}
{{- $grants := and (not .refuses) (ne .role "repair") $ruleSet.grants -}}

{{- $parts := list -}}
{{- $known := dict -}}
{{- range $expressions.members }}{{ if hasKey $policy.modes .id -}}
  {{- $parts = concat $parts (list (get .forms $policy.form) (and $grants .grants)) | compact -}}
  {{- $known = get $expressions.variables .shares -}}
{{- end }}{{ end -}}
{{- $all := dict -}}
{{- range $key := list "settings" "variables" "validations" "mutations" }}{{ range $parts -}}
  {{- $_ := set $all $key (concat (get $all $key | default list) (get . $key) | uniq) -}}
{{- end }}{{ end -}}

{{- $suffix := has (print .role .suffix) $names | ternary .laterSuffix .suffix -}}
{{- $names = append $names (print .role $suffix) -}}
{{- $kind := "ValidatingAdmissionPolicy" -}}
{{- $apiVersion := "admissionregistration.k8s.io/v1" -}}
{{- if $all.mutations -}}
  {{- $kind = "MutatingAdmissionPolicy" -}}
  {{- if not ($.Capabilities.APIVersions.Has (print $apiVersion "/" $kind)) }}{{ $apiVersion = print $apiVersion "beta1" }}{{ end -}}
{{- end }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}
metadata:
  {{- /* A policy is named for its role, so that a binding which refuses never names a policy that was written to warn. */}}
  name: owner-references-{{ .role }}{{ $suffix }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  failurePolicy: {{ .failurePolicy }}
  matchConstraints:
    resourceRules:
      {{- include "policy.resourceRules" $context | trim | nindent 6 }}
    {{- with and (not $release.values.onlyListedResources) (concat (include "policy.skipped" $release | fromJsonArray) $ruleSet.ignores | uniq) }}
    excludeResourceRules:
      {{- range . }}
      - {apiGroups: [{{ toJson .group }}], apiVersions: ["*"], resources: [{{ toJson .resource }}], operations: ["*"]}
      {{- end }}
    {{- end }}
    {{- with .namespaceExpressions }}
    namespaceSelector:
      matchExpressions:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  # Most writes end here, before the API server evaluates what follows.
  matchConditions:
    {{- include "cel.matchConditions" $context | trim | nindent 4 }}
  variables:
    {{- with $all.settings }}
    - name: settings
      expression: |-
        {{- include "cel.map" (dict "data" (include "cel.data" $context | fromJson) "keys" .) | nindent 8 }}
    {{- end }}
    {{- /* The annotation also names the variables of the set's rules that are off, which list no grant. */}}
    {{- range concat $all.variables (dig "variables" list ($grants | default dict)) | uniq }}
    - name: {{ . }}
      expression: |-
        {{- has . $all.variables | ternary (get $known .) "[]" | nindent 8 }}
    {{- end }}
  {{- with $all.mutations }}
  reinvocationPolicy: IfNeeded
  mutations:
    {{- toYaml . | nindent 4 }}
  {{- else }}
  validations:
    {{- toYaml $all.validations | nindent 4 }}
  {{- end }}
  {{- with $grants }}
  auditAnnotations:
    - key: grants
      valueExpression: |-
        {{- .expression | nindent 8 }}
  {{- end }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}Binding
metadata:
  {{- /* The main binding changes its policy and its action in a single write. */}}
  name: owner-references{{ if not .isMain }}-{{ .role }}{{ end }}{{ $suffix }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  policyName: owner-references-{{ .role }}{{ $suffix }}
  {{- if not $all.mutations }}
  validationActions: [{{ ternary "Deny" "Warn" .refuses }}, Audit]
  {{- end }}
{{- end }}
{{- end }}
