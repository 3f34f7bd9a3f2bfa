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

{{/* Adds the `table` of kinds, and `placeholders`, the text for each ${name} in the CEL, to the plan that it is given. */}}
{{- define "cel.prepare" -}}
{{- $kinds := .root.Files.Get "files/kinds.yaml" | fromYaml -}}
{{- $_ := set . "table" (include "cel.table" (concat $kinds.builtIn .effective.ownerKinds) | fromJson) -}}
{{- $groups := "" -}}
{{- range $group, $entries := .table }}{{ $groups = printf "%s%s:%s,\n" $groups (include "cel.literal" $group) (include "cel.literal" $entries) }}{{ end -}}
{{- $with := dict "kinds" (printf "{\n%s}" $groups) -}}
{{- range $name, $value := omit $kinds "builtIn" }}{{ $_ := set $with $name (toJson $value) }}{{ end -}}
{{- range $key, $value := .effective }}{{ $_ := set $with (print "settings." $key) (include "cel.literal" $value) }}{{ end -}}
{{- $_ := set $with "admitsUnchecked" (eq .effective.onHostError "allow" | toString) -}}
{{- $_ := set . "placeholders" $with -}}
{{- end -}}

{{/* .text with the placeholders that follow from .plan, from .rules, which share a policy, and from whether that .repairs. */}}
{{- define "cel.complete" -}}
{{- $checks := list -}}
{{- range .rules }}{{ with .conditions.checks }}{{ $checks = append $checks (printf "(%s)" .) }}{{ end }}{{ end -}}
{{- $own := dict "otherChecks" (join " + " $checks | default "0") "isAlone" (eq (len .rules) 1 | toString) "repairs" (.repairs | default false | toString) -}}
{{- $text := include "cel.fill" (dict "text" (include "cel.fill" (dict "text" .text "with" $own)) "with" .plan.placeholders) -}}
{{- if gt (len $text) 100000 -}}
  {{- fail "settings.ownerKinds or settings.exempt is too long: a CEL expression may hold 100,000 characters. List only the kinds that own other objects, with `ownerrefs kinds --owners-only`" -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{/* The table of src/policy/rules/shared/cel/kinds.yaml as JSON, for the list of kinds that it is given. */}}
{{- define "cel.table" -}}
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
{{- toJson $table -}}
{{- end -}}

{{/* .text with the tables of `withShortCut` in src/policy/rules/shared/cel/conditions.yaml, for .plan. */}}
{{- define "cel.fillShortCut" -}}
{{- $apis := dict -}}
{{- range $group, $kinds := .plan.table }}{{ range $entry := $kinds -}}
  {{- if eq (index $entry 2) "Namespaced" }}{{ range slice $entry 3 -}}
    {{- $apiVersion := print $group . | trimPrefix "/" -}}
    {{- $api := get $apis $apiVersion | default (dict "group" $group "resources" dict) -}}
    {{- $_ := set $api.resources (first $entry) (index $entry 1 | default (print (lower (first $entry)) "s")) -}}
    {{- $_ := set $apis $apiVersion $api -}}
  {{- end }}{{ end -}}
{{- end }}{{ end -}}
{{- /* Only speed depends on these tables, so they give way to the limits on an expression and on an annotation. */ -}}
{{- $room := min 20000 (sub 100000 (len .text)) -}}
{{- $groups := "" -}}
{{- $resources := "" -}}
{{- /* Those that own the most objects come first. */ -}}
{{- range $apiVersion := concat (list "apps/v1" "batch/v1" "v1") (keys $apis | sortAlpha) | uniq -}}
  {{- with get $apis $apiVersion -}}
    {{- $key := include "cel.literal" $apiVersion -}}
    {{- $moreGroups := printf "%s%s:%s,\n" $groups $key (include "cel.literal" .group) -}}
    {{- $moreResources := printf "%s%s:%s,\n" $resources $key (include "cel.literal" .resources) -}}
    {{- /* The resources stand twice: to choose the short cut, and to take it. */ -}}
    {{- if le (add (len $moreGroups) (mul 2 (len $moreResources))) $room -}}
      {{- $groups = $moreGroups -}}
      {{- $resources = $moreResources -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- include "cel.fill" (dict "text" .text "with" (dict "shortCutGroups" (printf "{\n%s}" $groups) "shortCutResources" (printf "{\n%s}" $resources))) -}}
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

{{/* Whether a request to .rules is exempt, or nothing if no one is. */}}
{{- define "cel.exempt" -}}
{{- $tests := list -}}
{{- /* Matching costs the length of the pattern times that of the text, over 40. These keep the sum under 600,000. */ -}}
{{- range $field, $budget := dict "User" 2000000 "Group" 20000000 "Namespace" 0 -}}
  {{- $names := dict -}}
  {{- $patterns := list -}}
  {{- $own := list -}}
  {{- $frames := $.plan.facts.frames -}}
  {{- range get ($.plan.settings.exempt | default dict) (print (lower $field) "s") | default list | compact -}}
    {{- if contains "*" . }}{{ $patterns = append $patterns . }}{{ else }}{{ $_ := set $names . true }}{{ end -}}
  {{- end -}}
  {{- with $names -}}
    {{- $own = append $own (include "cel.fill" (dict "text" (get $frames (printf "exempt%sByName" $field)) "with" (dict "names" (include "cel.literal" .)))) -}}
  {{- end -}}
  {{- with include "policy.regex" $patterns -}}
    {{- $with := dict "pattern" (include "cel.literal" .) "maxLength" (div $budget (len .) | toString) -}}
    {{- $own = append $own (include "cel.fill" (dict "text" (get $frames (printf "exempt%sByPattern" $field)) "with" $with)) -}}
  {{- end -}}
  {{- $isLimited := and ((first $.rules).judgesDeletions | default false) (ne $field "Namespace") -}}
  {{- range $own }}{{ $tests = append $tests ($isLimited | ternary (replace "${condition}" . $frames.unlessACollector) .) }}{{ end -}}
{{- end -}}
{{- with $tests }}({{ join ") ||\n(" . }}){{ end -}}
{{- end -}}

{{/* The matchConditions of .policy for its .rules, as JSON. */}}
{{- define "cel.matchConditions" -}}
{{- $frames := .plan.facts.frames -}}
{{- $conditions := list -}}
{{- if eq .policy.scope "inside" -}}
  {{- /* A namespaceSelector also matches every cluster-scoped object. */ -}}
  {{- $with := dict "namespaces" (include "cel.literal" .plan.values.enforcedNamespaces) -}}
  {{- $conditions = append $conditions (dict "name" "in-an-enforced-namespace" "expression" (include "cel.fill" (dict "text" $frames.inNamespaces "with" $with))) -}}
{{- end -}}
{{- with include "cel.exempt" . -}}
  {{- $conditions = append $conditions (dict "name" "not-exempt" "expression" (printf "!(%s)" .)) -}}
{{- end -}}

{{- $tests := dict -}}
{{- range list "couldObject" "couldObjectOnShortCut" -}}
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

{{- $main := "${couldObject}" -}}
{{- if $any.usesKinds }}{{ $main = replace "${condition}" $main $frames.withKinds }}{{ end -}}
{{- $main = replace "${condition}" $main $frames.unlessAReview -}}
{{- /* The short cut goes round the table of kinds, so every rule must do without that there. */ -}}
{{- $hasShortCut := and $any.usesKinds (not $any.barsShortCut) -}}
{{- if $hasShortCut }}{{ $main = replace "${condition}" $main $frames.withShortCut }}{{ end -}}
{{- if eq .policy.role "repair" }}{{ $main = replace "${condition}" $main $frames.unlessMalformed }}{{ end -}}
{{- if and .plan.skipped (eq .plan.values.engine "kubewarden") -}}
  {{- $pattern := include "cel.literal" (include "policy.skippedRegex" .plan) -}}
  {{- $main = replace "${condition}" $main (replace "${pattern}" $pattern $frames.unlessSkipped) -}}
{{- end -}}
{{- $composed := dict "a-rule-could-object" $main -}}
{{- /* Only a rule that leaves checks to the others can need more than a condition may make. */ -}}
{{- if $any.usesOtherChecks -}}
  {{- $text := $frames.notAnAdministrator -}}
  {{- range $strict }}{{ if .conditions.usesKinds }}{{ $text = replace "${condition}" $frames.notAnAdministrator $frames.withKinds }}{{ end }}{{ end -}}
  {{- $_ := set $composed "not-an-administrator" $text -}}
{{- end -}}
{{- range $name, $frame := $composed -}}
  {{- $text := include "cel.fill" (dict "text" $frame "with" $tests) -}}
  {{- $text = include "cel.complete" (dict "plan" $.plan "rules" $.rules "text" $text) -}}
  {{- if $hasShortCut }}{{ $text = include "cel.fillShortCut" (dict "plan" $.plan "text" $text) }}{{ end -}}
  {{- $conditions = append $conditions (dict "name" $name "expression" $text) -}}
{{- end -}}
{{- toJson $conditions -}}
{{- end -}}
