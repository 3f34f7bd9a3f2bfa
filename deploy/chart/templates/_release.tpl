{{/*
What the values choose from files/plan.yaml, as JSON. Every template starts with this.

  values    the values, with defaults for the keys that an older release's --reuse-values lacks
  plan      the facts about the rules
  given     the settings that are set
  settings  every setting with its default, and the table of `kinds`
  policies  the engine's policies, and `guards` the guard's. dev/xtask/src/chart/plan.rs describes their fields
*/}}
{{- define "policy.release" -}}
{{- $plan := .Files.Get "files/plan.yaml" | fromYaml -}}
{{- $values := .Values | toJson | fromJson -}}
{{- $lacking := dict "engine" "kubewarden" "flowSchema" (dict "create" true) "settings" dict "namespaceSelector" dict
  "enforcedNamespaces" list "skipResources" list "readableKinds" list -}}
{{- range $key, $default := $lacking }}{{ $_ := set $values $key (get $values $key | default $default) }}{{ end -}}
{{- if eq $values.variant "guard" }}{{ $_ := set $values "engine" "none" }}{{ end -}}

{{- $given := dict -}}
{{- $settings := pick $values "readableKinds" "skipResources" -}}
{{- range $key, $default := $plan.defaults -}}
  {{- $value := get $values.settings $key -}}
  {{- if kindIs "slice" $value }}{{ $value = compact $value }}{{ end -}}
  {{- if or $value (kindIs "bool" $value) }}{{ $_ := set $given $key $value }}{{ end -}}
  {{- $_ := set $settings $key (hasKey $given $key | ternary $value $default) -}}
{{- end -}}
{{- $_ := set $settings "exempt" ($settings.exempt | default dict) -}}
{{- $_ := set $settings "kinds" (include "policy.kinds" (dict "root" . "ownerKinds" $settings.ownerKinds) | fromJson) -}}

{{- $release := dict "values" $values "plan" (omit $plan "policies" "guards") "given" $given "settings" $settings -}}
{{- $situation := index $plan.situations $values.variant $settings.blockOwnerDeletion -}}
{{- range $key, $planned := dict "policies" (dig $values.engine $situation list $plan.policies) "guards" (get $plan.guards $situation) -}}
  {{- $chosen := list -}}
  {{- range $planned }}{{ with include "policy.choose" (dict "release" $release "planned" .) -}}
    {{- $chosen = append $chosen (fromJson .) -}}
  {{- end }}{{ end -}}
  {{- $_ := set $release $key $chosen -}}
{{- end -}}
{{- toJson $release -}}
{{- end -}}

{{/*
The policy .planned as JSON, or nothing if the values have no use for the policy. It gains the `modes` of its rules,
their `keys` in the settings, its own `settings`, its `enforcedNamespaces`, the `namespaceExpressions` of its selector, and its `failurePolicy`.
*/}}
{{- define "policy.choose" -}}
{{- $values := .release.values -}}
{{- $policy := omit .planned "takes" -}}
{{- $modes := dict -}}
{{- $keys := list -}}
{{- range $taken := .planned.takes }}{{ with get .modes (get $.release.given .setting | default "unset") -}}
  {{- $_ := set $modes $taken.rule . }}{{ $keys = append $keys $taken.setting -}}
{{- end }}{{ end -}}
{{- $isUnwanted := or (and (eq $policy.scope "unenforced") (not $values.enforcedNamespaces))
  (and (eq $policy.role "audit") (not $values.backgroundAudit))
  (and $policy.isEarlyRefusal (eq $values.engine "kubewarden") (not $values.policyServer.image)) -}}
{{- if and (or $modes $policy.isAlwaysRendered) (not $isUnwanted) -}}
  {{- if $policy.isEmptied }}{{ $modes = dict }}{{ end -}}
  {{- $settings := deepCopy .release.given -}}
  {{- range .release.plan.rules -}}
    {{- $_ := set $settings .id (get $modes .id | default "ignore") -}}
    {{- /* A module that is pinned to an earlier release refuses the key of a later rule, even with `ignore`. */ -}}
    {{- if and (not (hasKey $modes .id)) (eq (get $.release.plan.defaults .id) "ignore") }}{{ $_ := unset $settings .id }}{{ end -}}
  {{- end -}}
  {{- $expressions := $values.namespaceSelector.matchExpressions | default list -}}
  {{- $operator := get (dict "enforced" "In" "unenforced" "NotIn") $policy.scope -}}
  {{- if and $operator $values.enforcedNamespaces -}}
    {{- $expressions = append $expressions (dict "key" "kubernetes.io/metadata.name" "operator" $operator "values" $values.enforcedNamespaces) -}}
  {{- end -}}
  {{- $failsClosed := and $policy.refuses (not (empty $modes)) (not $policy.isEarlyRefusal) -}}
  {{- dict "modes" $modes "keys" $keys "settings" (mergeOverwrite $settings $policy.overrides) "namespaceExpressions" $expressions
    "enforcedNamespaces" (eq $policy.scope "enforced" | ternary $values.enforcedNamespaces list)
    "failurePolicy" (ternary ($values.failurePolicy | default "Fail") "Ignore" $failsClosed) | merge $policy | toJson -}}
{{- end -}}
{{- end -}}

{{/* The reference to .image, which stands at .key in the values, and which `make` .target pushes. */}}
{{- define "policy.imageReference" -}}
{{- $repository := .image.repository | default "" -}}
{{- if has $repository (list "" "registry.example.com/owner-references-policy") -}}
  {{- fail (printf "%s.repository: no registry is set. Run `make %s REGISTRY=<yours>`, and set this to the repository that it prints" .key .target) -}}
{{- else if contains "://" $repository -}}
  {{- fail (printf "%s.repository: leave out the scheme, such as registry://" .key) -}}
{{- else if regexMatch "@|:[^/]*$" $repository -}}
  {{- fail (printf "%s.repository holds a tag or digest: move that to %s.tag or %s.digest" .key .key .key) -}}
{{- end -}}
{{- $repository }}{{ with .image.digest }}@{{ . }}{{ else }}:{{ .image.tag | default (print "v" .chart.AppVersion) }}{{ end -}}
{{- end -}}

{{/* The emergency commands select objects by this label. */}}
{{- define "policy.labels" -}}
labels:
  app.kubernetes.io/name: owner-references-policy
{{- end -}}
