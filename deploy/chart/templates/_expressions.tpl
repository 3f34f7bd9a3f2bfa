{{/* A regular expression for a list of patterns, in which * is any run of characters. Empty for an empty list. */}}
{{- define "policy.regex" -}}
{{- $alternatives := list -}}
{{- range compact (. | default list) }}{{ $alternatives = append $alternatives (regexQuoteMeta . | replace `\*` ".*") }}{{ end -}}
{{- with $alternatives }}(?s)^({{ join "|" . }})${{ end -}}
{{- end -}}

{{/* All that the CEL of .policy may read as `settings`, as JSON. */}}
{{- define "cel.data" -}}
{{- $data := dict "rules" (keys .policy.modes | sortAlpha) "enforcedNamespaces" .policy.enforcedNamespaces
  "mutates" (eq .policy.role "repair") "followsRepair" (eq .policy.role "after-repair") -}}
{{- range $field := list "users" "groups" "namespaces" -}}
  {{- $names := dict -}}
  {{- $patterns := list -}}
  {{- range get $.release.settings.exempt $field | default list | compact -}}
    {{- if contains "*" . }}{{ $patterns = append $patterns . }}{{ else }}{{ $_ := set $names . true }}{{ end -}}
    {{- $_ := set $data "hasExemptions" true -}}
  {{- end -}}
  {{- $_ := set $data (print $field "ByName") $names -}}
  {{- $_ := set $data (print $field "ByPattern") (include "policy.regex" $patterns | list | compact) -}}
{{- end -}}
{{- merge $data .release.settings | toJson -}}
{{- end -}}

{{/* The .keys of .data as a CEL map. A table has a line for each of its keys, so that a diff shows what changed. */}}
{{- define "cel.map" -}}
{
{{- range $key := .keys | uniq | sortAlpha }}
  {{- $value := get $.data $key }}
  {{- if and (kindIs "map" $value) $value }}
  {{ toJson $key }}: dyn({
    {{- range $name, $entry := $value }}
    {{ toJson $name }}: {{ toJson $entry }},
    {{- end }}
  }),
  {{- else }}
  {{ toJson $key }}: dyn({{ toJson $value }}),
  {{- end }}
{{- end }}
}
{{- end -}}

{{/* The entry of .expressions.ruleSets that serves the rules of .policy, as JSON. */}}
{{- define "cel.ruleSet" -}}
{{- range .expressions.ruleSets -}}
  {{- $hasAll := eq (len .rules) (concat .rules (keys $.policy.modes) | uniq | len) -}}
  {{- if and $hasAll (or .skipsRules (eq (len .rules) (len $.policy.modes))) }}{{ toJson . }}{{ break }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* The matchConditions of .policy, from .expressions. A condition has no variables, so `exists` binds its settings. */}}
{{- define "cel.matchConditions" -}}
{{- $data := include "cel.data" . | fromJson -}}
{{- range concat .expressions.conditions (include "cel.ruleSet" . | fromJson).conditions -}}
{{- if or (not .onlyWith) (get $data .onlyWith) -}}
{{- $expression := .expression -}}
{{- with .settings }}{{ $expression = printf "[%s].exists(settings,\n%s)" (include "cel.map" (dict "data" $data "keys" .)) $expression }}{{ end -}}
{{- if gt (len $expression) 100000 -}}
  {{- fail "settings.ownerKinds or settings.exempt is too long: a CEL expression may hold 100,000 characters. List only the kinds that own other objects, with `ownerrefs kinds --owners-only`" -}}
{{- end }}
- name: {{ .name }}
  expression: |-
    {{- $expression | nindent 4 }}
{{- end -}}
{{- end -}}
{{- end -}}
