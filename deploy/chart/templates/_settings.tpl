{{/* The settings of the validating policy, as JSON. */}}
{{- define "policy.validatingSettings" -}}
{{- $settings := dict -}}
{{- range $key, $value := .Values.settings -}}
  {{- if or $value (kindIs "bool" $value) }}{{ $_ := set $settings $key $value }}{{ end -}}
{{- end -}}
{{- if eq (toString $settings.blockOwnerDeletion) "mutate" -}}
  {{- if eq .Values.variant "enforce" -}}
    {{- fail "settings.blockOwnerDeletion: for mutate, set variant to repair" -}}
  {{- end -}}
  {{- $_ := set $settings "blockOwnerDeletion" "deny" -}}
{{- end -}}
{{- if eq .Values.variant "repair" -}}
  {{- /* Claims are repaired as they are created, so a template is no cause for alarm. */ -}}
  {{- $settings = merge $settings (dict "claimTemplates" "ignore") -}}
{{- end -}}
{{- if eq .Values.variant "warn" -}}
  {{- range $rule, $mode := include "policy.modes" (dict "root" . "settings" $settings) | fromJson -}}
    {{- if eq $mode "deny" }}{{ $_ := set $settings $rule "warn" }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* The settings of the mutating policy, as JSON. It leaves every verdict to the validating one. */}}
{{- define "policy.repairSettings" -}}
{{- $settings := pick (include "policy.validatingSettings" . | fromJson) "exempt" "ownerKinds" "listCrds" -}}
{{- range $rule, $_ := (.Files.Get "files/module.json" | fromJson).modes -}}
  {{- $_ := set $settings $rule "ignore" -}}
{{- end -}}
{{- toJson (merge (dict "blockOwnerDeletion" "mutate" "onHostError" "allow") $settings) -}}
{{- end -}}

{{/* Each rule's mode under .settings, as JSON. */}}
{{- define "policy.modes" -}}
{{- $modes := (.root.Files.Get "files/module.json" | fromJson).modes -}}
{{- range $rule, $default := $modes -}}
  {{- $_ := set $modes $rule (get $.settings $rule | default $default) -}}
{{- end -}}
{{- toJson $modes -}}
{{- end -}}

{{/* The built-in kinds and those of ownerKinds, by "<apiVersion>/<kind>", as JSON. */}}
{{- define "policy.kinds" -}}
{{- $kinds := (.root.Files.Get "files/module.json" | fromJson).kinds -}}
{{- range compact (.settings.ownerKinds | default list) -}}
  {{- $_ := set $kinds (printf "%s/%s" .apiVersion .kind) (pick . "resource" "namespaced") -}}
{{- end -}}
{{- toJson $kinds -}}
{{- end -}}

{{/* What a policy with .settings reads, as a JSON list of apiVersion, kind, resource and verbs. */}}
{{- define "policy.reads" -}}
{{- $modes := include "policy.modes" . | fromJson -}}
{{- $listing := list "get" "list" "watch" -}}
{{- $reads := list
  (dict "apiVersion" "apiextensions.k8s.io/v1" "kind" "CustomResourceDefinition" "resource" "customresourcedefinitions"
    "verbs" (ternary (list "get") $listing (eq (toString .settings.listCrds) "false")))
  (dict "apiVersion" "apiregistration.k8s.io/v1" "kind" "APIService" "resource" "apiservices" "verbs" (list "get")) -}}
{{- if ne $modes.claimsInUse "ignore" -}}
  {{- $reads = append $reads (dict "apiVersion" "v1" "kind" "Pod" "resource" "pods" "verbs" $listing) -}}
{{- end -}}
{{- if ne $modes.invalidOwners "ignore" -}}
  {{- $kinds := include "policy.kinds" . | fromJson -}}
  {{- range compact (.settings.verifyOwners | default list) -}}
    {{- $known := get $kinds (printf "%s/%s" .apiVersion .kind) -}}
    {{- if not $known -}}
      {{- fail (printf "settings.verifyOwners: also list %s %s in settings.ownerKinds, so that the chart can grant get on it" .apiVersion .kind) -}}
    {{- end -}}
    {{- $reads = append $reads (dict "apiVersion" .apiVersion "kind" .kind "resource" $known.resource "verbs" (list "get")) -}}
  {{- end -}}
{{- end -}}
{{- toJson $reads -}}
{{- end -}}
