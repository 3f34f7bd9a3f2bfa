{{/*
Puts the CEL of files/rules.yaml together for the rules that are on, and fills its placeholders.
The CEL itself is written in src/policy/rules.
*/}}

{{/* A value as a CEL literal. No text in it can be taken for a placeholder. */}}
{{- define "cel.literal" -}}
{{- toJson . | replace "$" `\u0024` -}}
{{- end -}}

{{/* .text with each placeholder of the dictionary .with replaced. */}}
{{- define "cel.fill" -}}
{{- $text := .text -}}
{{- range $name, $value := .with }}{{ $text = replace (printf "${%s}" $name) $value $text }}{{ end -}}
{{- $text -}}
{{- end -}}

{{/* Adds `placeholders`, the text for each ${name} in the CEL, to the plan that it is given. */}}
{{- define "cel.prepare" -}}
{{- $kinds := .root.Files.Get "files/kinds.yaml" | fromYaml -}}
{{- $with := dict "kinds" (include "cel.kinds" (concat $kinds.builtIn .effective.ownerKinds)) -}}
{{- range $name, $value := omit $kinds "builtIn" }}{{ $_ := set $with $name (toJson $value) }}{{ end -}}
{{- range $key, $value := .effective }}{{ $_ := set $with (print "settings." $key) (include "cel.literal" $value) }}{{ end -}}
{{- $_ := set $with "admitsUnchecked" (eq .effective.onHostError "allow" | toString) -}}
{{- $_ := set . "placeholders" $with -}}
{{- end -}}

{{/* .text with the placeholders that follow from .plan, from .rules, which share a policy, and from whether that .repairs. */}}
{{- define "cel.complete" -}}
{{- $checks := list -}}
{{- range .rules }}{{ with .conditions.checks }}{{ $checks = append $checks (printf "(%s)" .) }}{{ end }}{{ end -}}
{{- $own := dict "otherChecks" (join " + " $checks | default "0") "repairs" (.repairs | default false | toString) -}}
{{- $text := include "cel.fill" (dict "text" (include "cel.fill" (dict "text" .text "with" $own)) "with" .plan.placeholders) -}}
{{- if gt (len $text) 100000 -}}
  {{- fail "settings.ownerKinds or settings.exempt is too long: a CEL expression may hold 100,000 characters. List only the kinds that own other objects" -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{/* The table of src/policy/rules/shared/cel/kinds.yaml, for the list of kinds that it is given. */}}
{{- define "cel.kinds" -}}
{{- $table := dict -}}
{{- range . -}}
  {{- $group := regexReplaceAll "/?[^/]*$" .apiVersion "" -}}
  {{- if not (hasKey $table $group) }}{{ $_ := set $table $group dict }}{{ end -}}
  {{- $resource := eq .resource (print (lower .kind) "s") | ternary "" .resource -}}
  {{- $entry := list .kind $resource (ternary "Namespaced" "Cluster" .namespaced) -}}
  {{- $known := get (get $table $group) (lower .kind) | default $entry -}}
  {{- if deepEqual (slice $known 0 3) $entry }}{{ $entry = $known }}{{ end -}}
  {{- $_ := set (get $table $group) (lower .kind) (append $entry (regexReplaceAll "^([^/]*/)?" .apiVersion "/")) -}}
{{- end -}}
{
{{- range $group, $kinds := $table }}
{{ include "cel.literal" $group }}:{{ include "cel.literal" $kinds }},
{{- end }}
}
{{- end -}}

{{/* Whether the expression .key of any of .rules holds. */}}
{{- define "cel.any" -}}
{{- $tests := list -}}
{{- range .rules -}}
  {{- $id := .id -}}
  {{- with get .conditions $.key }}{{ $tests = append $tests (printf "// %s\n(%s)" $id .) }}{{ end -}}
{{- end -}}
{{- join " ||\n" $tests | default "false" -}}
{{- end -}}

{{/* A regular expression for those of the patterns that it is given, in which * is any run of characters. */}}
{{- define "policy.regex" -}}
{{- $alternatives := list -}}
{{- range compact (. | default list) -}}
  {{- $parts := list -}}
  {{- range splitList "*" . }}{{ $parts = append $parts (regexQuoteMeta .) }}{{ end -}}
  {{- $alternatives = append $alternatives (join ".*" $parts) -}}
{{- end -}}
{{- with $alternatives }}(?s)^({{ join "|" . }})${{ end -}}
{{- end -}}

{{/* Whether the request is exempt, or nothing if no one is. It takes the plan. */}}
{{- define "cel.exempt" -}}
{{- $tests := list -}}
{{- /* Matching costs the length of the pattern times that of the text, over 40. These keep the sum under 600,000. */ -}}
{{- range $field, $budget := dict "User" 2000000 "Group" 20000000 "Namespace" 0 -}}
  {{- $names := dict -}}
  {{- $patterns := list -}}
  {{- range get ($.settings.exempt | default dict) (print (lower $field) "s") | default list | compact -}}
    {{- if contains "*" . }}{{ $patterns = append $patterns . }}{{ else }}{{ $_ := set $names . true }}{{ end -}}
  {{- end -}}
  {{- with $names -}}
    {{- $tests = append $tests (include "cel.fill" (dict "text" (get $.facts.frames (printf "exempt%sByName" $field)) "with" (dict "names" (include "cel.literal" .)))) -}}
  {{- end -}}
  {{- with include "policy.regex" $patterns -}}
    {{- $with := dict "pattern" (include "cel.literal" .) "maxLength" (div $budget (len .) | toString) -}}
    {{- $tests = append $tests (include "cel.fill" (dict "text" (get $.facts.frames (printf "exempt%sByPattern" $field)) "with" $with)) -}}
  {{- end -}}
{{- end -}}
{{- with $tests }}({{ join ") ||\n(" . }}){{ end -}}
{{- end -}}

{{/* The matchConditions of a policy with .rules in .scope, as JSON. */}}
{{- define "cel.matchConditions" -}}
{{- $frames := .plan.facts.frames -}}
{{- $conditions := list -}}
{{- if eq .scope "inside" -}}
  {{- /* A namespaceSelector also matches every cluster-scoped object. */ -}}
  {{- $with := dict "namespaces" (include "cel.literal" .plan.values.enforcedNamespaces) -}}
  {{- $conditions = append $conditions (dict "name" "in-an-enforced-namespace" "expression" (include "cel.fill" (dict "text" $frames.inNamespaces "with" $with))) -}}
{{- end -}}
{{- with include "cel.exempt" .plan -}}
  {{- $conditions = append $conditions (dict "name" "not-exempt" "expression" (printf "!(%s)" .)) -}}
{{- end -}}

{{- $tests := dict -}}
{{- range list "couldObject" "couldObjectToOnlyOwner" -}}
  {{- $_ := set $tests . (include "cel.any" (dict "rules" $.rules "key" .)) -}}
{{- end -}}
{{- $checking := 0 -}}
{{- $strict := list -}}
{{- $any := dict -}}
{{- range .rules -}}
  {{- if .conditions.checks }}{{ $checking = add1 $checking }}{{ end -}}
  {{- if not .conditions.sparesAdministrators }}{{ $strict = append $strict . }}{{ end -}}
  {{- range $key, $value := .conditions }}{{ if $value }}{{ $_ := set $any $key true }}{{ end }}{{ end -}}
{{- end -}}
{{- if gt $checking 2 }}{{ $_ := set $tests "couldObject" (print "${otherChecks} > 2 ||\n" $tests.couldObject) }}{{ end -}}
{{- $_ := set $tests "couldObjectToAdministrator" (include "cel.any" (dict "rules" $strict "key" "couldObject")) -}}

{{- $main := hasKey $any "couldObjectToOnlyOwner" | ternary $frames.aRuleCouldObject "${couldObject}" -}}
{{- if $any.usesKinds }}{{ $main = replace "${condition}" $main $frames.withKinds }}{{ end -}}
{{- $composed := dict "a-rule-could-object" (replace "${condition}" $main $frames.unlessAReview) -}}
{{- /* Only a rule that leaves checks to the others can need more than a condition may make. */ -}}
{{- if $any.usesOtherChecks -}}
  {{- $text := $frames.notAnAdministrator -}}
  {{- range $strict }}{{ if .conditions.usesKinds }}{{ $text = replace "${condition}" $frames.notAnAdministrator $frames.withKinds }}{{ end }}{{ end -}}
  {{- $_ := set $composed "not-an-administrator" $text -}}
{{- end -}}
{{- range $name, $frame := $composed -}}
  {{- $text := include "cel.fill" (dict "text" $frame "with" $tests) -}}
  {{- $conditions = append $conditions (dict "name" $name "expression" (include "cel.complete" (dict "plan" $.plan "rules" $.rules "text" $text))) -}}
{{- end -}}
{{- toJson $conditions -}}
{{- end -}}
