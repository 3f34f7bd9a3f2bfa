{{- /*
The guard that refuses outlives the release. A mark keeps Helm, Argo CD and Flux from deleting an object, but not from
updating it. So a policy that only warns has another name, and a binding's name follows from all that the binding
selects: other values add a binding, and never narrow one.
*/ -}}
{{- define "guard.metadata" -}}
{{- if .refuses -}}
labels:
  app.kubernetes.io/name: owner-references-guard
annotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  argocd.argoproj.io/compare-options: IgnoreExtraneous
  kustomize.toolkit.fluxcd.io/prune: disabled
{{- else }}{{ include "policy.labels" . }}{{ end -}}
{{- end -}}

{{- $release := include "policy.release" . | fromJson -}}
{{- $delete := list "DELETE" -}}
{{- range $policy := $release.guards }}
{{- $name := print "owner-references-guard" (ternary "" (print "-" .role) .refuses) -}}
{{- $isLabelled := false -}}
{{- $kinds := list -}}
{{- range $release.plan.rules }}{{ if hasKey $policy.modes .id -}}
  {{- $isLabelled = or $isLabelled .guard.labelled -}}
  {{- $kinds = concat $kinds (include "policy.kindsOf" (dict "release" $release "key" .guard.kindsOf) | fromJsonArray)
    (include "policy.withResources" (dict "release" $release "kinds" .guard.kinds) | fromJsonArray) -}}
{{- end }}{{ end -}}
{{- $builtIn := concat $release.plan.listedResources $kinds (list (dict "apiVersion" "apiextensions.k8s.io/v1" "resource" "customresourcedefinitions")) -}}
{{- $disposable := list -}}
{{- range $release.settings.disposableOwners }}{{ $disposable = append $disposable (print .kind "." (include "policy.group" .apiVersion) | trimSuffix ".") }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "guard.metadata" . | nindent 2 }}
spec:
  failurePolicy: {{ ternary "Fail" "Ignore" .refuses }}
  matchConstraints:
    resourceRules:
      {{- include "policy.broadRules" (dict "release" $release "operations" $delete "builtIn" $builtIn) | trim | nindent 6 }}
    # Kubernetes copies labels to the first five, and replaces them by itself.
    excludeResourceRules:
      {{- range $release.plan.neverProtected }}
      - {apiGroups: [{{ toJson .group }}], apiVersions: [v1], resources: [{{ .resource }}], operations: [DELETE]}
      {{- end }}
      {{- range ternary list (include "policy.skipped" $release | fromJsonArray) ($release.values.onlyListedResources | default false) }}
      - {apiGroups: [{{ toJson .group }}], apiVersions: ["*"], resources: [{{ toJson .resource }}], operations: [DELETE]}
      {{- end }}
  variables:
    # The settings: kinds as Kind.group, and regular expressions.
    - name: disposableOwners
      expression: {{ toJson $disposable | toJson }}
    {{- range $field := list "users" "groups" "namespaces" }}
    - name: exempt{{ title $field }}
      expression: {{ get $release.settings.exempt $field | include "policy.regex" | list | compact | toJson | toJson }}
    {{- end }}
    {{- $.Files.Lines "files/guard.yaml" | rest | join "\n" | trim | nindent 4 }}
  validations:
    - expression: "!variables.isRefused"
      reason: Forbidden
  {{- if .refuses }}
      messageExpression: variables.message + '. To remove the guard itself, see docs/guard.md of owner-references-policy'
  {{- else }}
      messageExpression: variables.message
  auditAnnotations:
    - key: warned
      valueExpression: "variables.isRefused ? variables.message : ''"
  {{- end }}

{{- /* A namespaceSelector alone would also match every cluster-scoped object. */ -}}
{{- $scope := empty .enforcedNamespaces | ternary "" "Namespaced" -}}
{{- $bound := list -}}
{{- /* The binding for the label comes last, so a locked object shows that the API server has loaded every binding. */ -}}
{{- range $kind := concat $kinds (ternary (list dict) list $isLabelled) }}
{{- $selected := "labelled" -}}
{{- with $kind }}{{ $selected = print .resource "." (include "policy.group" .apiVersion) | trimSuffix "." }}{{ end -}}
{{- if has $selected $bound }}{{ continue }}{{ end -}}
{{- $bound = append $bound $selected }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ $selected }}{{ with $policy.namespaceExpressions }}-{{ toJson . | sha256sum | trunc 8 }}{{ end }}
  {{- include "guard.metadata" $policy | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ ternary "Deny" "Warn" $policy.refuses }}, Audit]
  matchResources:
    {{- if $kind }}
    resourceRules:
      {{- include "policy.namedRules" (dict "resources" (list $kind) "operations" $delete "scope" $scope) | trim | nindent 6 }}
    {{- else }}
    objectSelector:
      matchLabels: {owner-references-policy/protect: "true"}
    {{- with $scope }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
      {{- include "policy.broadRules" (dict "release" $release "operations" $delete "builtIn" $builtIn "scope" .) | trim | nindent 6 }}
    {{- end }}
    {{- end }}
    {{- with $policy.namespaceExpressions }}
    namespaceSelector:
      matchExpressions:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
{{- end }}
