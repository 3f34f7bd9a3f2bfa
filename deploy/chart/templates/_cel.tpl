{{/*
Puts the CEL of files/rules.yaml together for the rules that are on, and fills its placeholders.
The CEL itself is written in src/rules.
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

{{/* .text with the placeholders that follow from .plan, from .rules, which share a policy, and from whether that .repairs. */}}
{{- define "cel.complete" -}}
{{- $text := .text -}}
{{- $checks := list -}}
{{- range .rules }}{{ with .conditions.checks }}{{ $checks = append $checks (printf "(%s)" .) }}{{ end }}{{ end -}}
{{- $text = replace "${otherChecks}" (join " + " $checks | default "0") $text -}}
{{- range regexFindAll `\$\{settings\.\w+\}` $text -1 | uniq -}}
  {{- $text = replace . (include "cel.literal" (get $.plan.effective (trimPrefix "${settings." . | trimSuffix "}"))) $text -}}
{{- end -}}
{{- range $name := list "completeGroups" "kubernetesApis" -}}
  {{- if contains (printf "${%s}" $name) $text -}}
    {{- $literal := get ($.plan.root.Files.Get "files/kinds.yaml" | fromYaml) $name | toJson -}}
    {{- $text = replace (printf "${%s}" $name) $literal $text -}}
  {{- end -}}
{{- end -}}
{{- $text = replace "${admitsUnchecked}" (eq .plan.effective.onHostError "allow" | toString) $text -}}
{{- $text = replace "${repairs}" (.repairs | default false | toString) $text -}}
{{- if contains "${kinds}" $text }}{{ $text = replace "${kinds}" (include "cel.kinds" .plan) $text }}{{ end -}}
{{- if contains "${shortCutResources}" $text }}{{ $text = include "cel.fillShortCut" (dict "plan" .plan "text" $text) }}{{ end -}}
{{- if gt (len $text) 100000 -}}
  {{- fail "settings.ownerKinds or settings.exempt is too long: a CEL expression may hold 100,000 characters. List only the kinds that own other objects" -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{/* The table of src/rules/shared/cel/kinds.yaml as JSON, for the plan that it is given. */}}
{{- define "cel.table" -}}
{{- $table := dict -}}
{{- range concat (.root.Files.Get "files/kinds.yaml" | fromYaml).builtIn .effective.ownerKinds -}}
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

{{/* The same table as CEL. */}}
{{- define "cel.kinds" -}}
{
{{- range $group, $kinds := include "cel.table" . | fromJson }}
{{ include "cel.literal" $group }}:{{ include "cel.literal" $kinds }},
{{- end }}
}
{{- end -}}

{{/* .text with the tables of `withShortCut` in src/rules/shared/cel/conditions.yaml, for .plan. */}}
{{- define "cel.fillShortCut" -}}
{{- $apis := dict -}}
{{- range $group, $kinds := include "cel.table" .plan | fromJson }}{{ range $entry := $kinds -}}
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
  {{- $test := get .conditions $.key -}}
  {{- if ne $test "false" }}{{ $tests = append $tests (printf "// %s\n(%s)" .id $test) }}{{ end -}}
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
{{- $checking := 0 -}}
{{- range list "couldObject" "couldObjectToOnlyOwner" "couldObjectOnShortCut" "couldObjectToAdministrator" -}}
  {{- $_ := set $tests . (include "cel.any" (dict "rules" $.rules "key" .)) -}}
{{- end -}}
{{- range .rules }}{{ if .conditions.checks }}{{ $checking = add1 $checking }}{{ end }}{{ end -}}
{{- if gt $checking 2 -}}
  {{- $_ := set $tests "couldObject" (print "${otherChecks} > 2 ||\n" $tests.couldObject) -}}
{{- end -}}
{{- $composed := dict "a-rule-could-object" $frames.aRuleCouldObject -}}
{{- /* Only a rule that leaves checks to the others can need more than a condition may make. */ -}}
{{- if contains "${otherChecks}" $tests.couldObject -}}
  {{- $_ := set $composed "not-an-administrator" $frames.notAnAdministrator -}}
{{- end -}}
{{- range $name, $frame := $composed -}}
  {{- $text := include "cel.fill" (dict "text" $frame "with" $tests) -}}
  {{- $bindsKinds := contains "kinds[" $text -}}
  {{- if $bindsKinds }}{{ $text = replace "${condition}" $text $frames.withKinds }}{{ end -}}
  {{- if eq $name "a-rule-could-object" -}}
    {{- $text = replace "${condition}" $text $frames.unlessAReview -}}
    {{- /* The short cut goes round the table of kinds, so every rule must do without that there. */ -}}
    {{- if and $bindsKinds (not (contains "kinds[" $tests.couldObjectOnShortCut)) -}}
      {{- $text = replace "${condition}" $text (include "cel.fill" (dict "text" $frames.withShortCut "with" $tests)) -}}
    {{- end -}}
  {{- end -}}
  {{- $conditions = append $conditions (dict "name" $name "expression" (include "cel.complete" (dict "plan" $.plan "rules" $.rules "text" $text))) -}}
{{- end -}}
{{- toJson $conditions -}}
{{- end -}}
