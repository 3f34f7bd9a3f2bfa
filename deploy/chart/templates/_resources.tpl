{{/* The API group of an apiVersion. */}}
{{- define "policy.group" }}{{ regexReplaceAll "/?[^/]*$" . "" }}{{ end -}}

{{/* The table of files/kinds.yaml with .ownerKinds, as JSON. src/policy/rules/shared/cel/kinds.yaml describes the table. */}}
{{- define "policy.kinds" -}}
{{- $table := .root.Files.Get "files/kinds.yaml" | fromYaml -}}
{{- range .ownerKinds -}}
  {{- $group := include "policy.group" .apiVersion -}}
  {{- $entry := list (eq .resource (print (lower .kind) "s") | ternary "" .resource) -}}
  {{- if not .namespaced }}{{ $entry = append $entry "Cluster" }}{{ end -}}
  {{- $known := dig $group .kind $entry $table -}}
  {{- if and (eq (first $known) (first $entry)) (ne (has "Cluster" $known) .namespaced) }}{{ $entry = $known }}{{ end -}}
  {{- $_ := set $table $group (set (get $table $group | default dict) .kind (append $entry (print "/" (base .apiVersion)))) -}}
{{- end -}}
{{- toJson $table -}}
{{- end -}}

{{/* .kinds, which stand at .key in the values, each with its `resource`, as JSON. */}}
{{- define "policy.withResources" -}}
{{- $found := list -}}
{{- range .kinds -}}
  {{- $entry := dig (include "policy.group" .apiVersion) .kind list $.release.settings.kinds -}}
  {{- if not (has (print "/" (base .apiVersion)) $entry) -}}
    {{- fail (printf "%s: also list %s %s in settings.ownerKinds, so that the chart knows its resource" $.key .apiVersion .kind) -}}
  {{- end -}}
  {{- $found = append $found (dict "apiVersion" .apiVersion "kind" .kind "resource" (first $entry | default (print (lower .kind) "s"))) -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/* The kinds that the setting or value .key names, each with its `resource`, as JSON. */}}
{{- define "policy.kindsOf" -}}
{{- $key := hasKey .release.plan.defaults .key | ternary (print "settings." .key) .key -}}
{{- include "policy.withResources" (dict "release" .release "key" $key "kinds" (get .release.settings .key | default list)) -}}
{{- end -}}

{{/* Rules with no wildcard for .operations on those of .resources that are not among .skipped. A .scope is optional. */}}
{{- define "policy.namedRules" -}}
{{- $apis := dict -}}
{{- range .resources -}}
  {{- if not (has (print .resource "." (include "policy.group" .apiVersion) | trimSuffix ".") ($.skipped | default list)) -}}
    {{- $_ := set $apis .apiVersion (append (get $apis .apiVersion | default list) .resource | uniq) -}}
  {{- end -}}
{{- end -}}
{{- range $apiVersion, $resources := $apis }}
- {apiGroups: [{{ include "policy.group" $apiVersion | toJson }}], apiVersions: [{{ base $apiVersion | toJson }}], resources: {{ toJson $resources }}, operations: {{ toJson $.operations }}{{ with $.scope }}, scope: {{ . }}{{ end }}}
{{- end -}}
{{- end -}}

{{/* Rules for .operations on every resource. With onlyListedResources, they name .builtIn and the resources of ownerKinds. */}}
{{- define "policy.broadRules" -}}
{{- if .release.values.onlyListedResources -}}
  {{- include "policy.namedRules" (merge (dict "resources" (concat .builtIn .release.settings.ownerKinds) "skipped" .release.values.skipResources) (pick . "operations" "scope")) -}}
{{- else }}
- {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: {{ toJson .operations }}{{ with .scope }}, scope: {{ . }}{{ end }}}
{{- end -}}
{{- end -}}

{{/* The rules that show .policy the requests that its rules look at. */}}
{{- define "policy.resourceRules" -}}
{{- $operations := list -}}
{{- $builtIn := .release.plan.listedResources -}}
{{- range $rule := .release.plan.rules }}{{ if has .id $.policy.keys -}}
  {{- include "policy.namedRules" (dict "resources" $rule.onlyFor "operations" $rule.operations) -}}
  {{- if not $rule.onlyFor }}{{ $operations = concat $operations $rule.operations | uniq | sortAlpha }}{{ end -}}
  {{- /* The early refusal is shown only the deletion of an owner that it can follow. */ -}}
  {{- if $.policy.isEarlyRefusal -}}
    {{- $builtIn = include "policy.withResources" (dict "release" $.release "key" "readableKinds" "kinds" (concat $rule.reads.follows $.release.values.readableKinds)) | fromJsonArray -}}
  {{- end -}}
{{- end }}{{ end -}}
{{- with $operations }}{{ include "policy.broadRules" (dict "release" $.release "operations" . "builtIn" $builtIn) }}{{ end -}}
{{- end -}}

{{/* skipResources, each as a `group` and a `resource` with its subresource, as JSON. It takes the release. */}}
{{- define "policy.skipped" -}}
{{- $skipped := list -}}
{{- range .values.skipResources -}}
  {{- $name := regexFind "^[^./]*" . -}}
  {{- $group := eq $name "*" | ternary "*" (regexFind "\\.[^/]*" . | trimPrefix ".") -}}
  {{- $skipped = append $skipped (dict "group" $group "resource" (print $name (regexFind "/.*" .))) -}}
{{- end -}}
{{- toJson $skipped -}}
{{- end -}}
