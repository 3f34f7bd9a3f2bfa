{{/*
Fills the dictionary that it is given, which holds the chart's `root`, with all that follows from the values:

  values     the values, with defaults for the keys that an older release's --reuse-values lacks
  facts      files/rules.yaml
  settings   the settings that are set, apart from the rules' modes
  effective  every setting, with its default
  skipped    skipResources, each as a `group` and a `resource` with its subresource
  policies   one entry a role, each with `role`, `scope`, `modes` by rule id, those `rules`, whether it `refuses`,
             and a `suffix` for its name. A role that has rules on DELETE gets a second entry for them, and one more
             for each of their `furtherPolicies`, which may have an `objectSelector` or `failsOpen`

The roles are `enforce` for the rules on deny; `preview` for the same rules where they only warn for now; `warn` for the
rules on warn; `repair`; and `after-repair` for rules whose harm the repair prevents. The scope is `all`, or `inside` or
`outside` enforcedNamespaces.

Tools apply a release one object at a time, so no policy may refuse a write that these values admit, whichever of the
other objects exist yet. In particular, no policy refuses what the repair would cure.
*/}}
{{- define "policy.plan" -}}
{{- $values := .root.Values | toJson | fromJson -}}
{{- range $key, $default := dict "engine" "kubewarden" "flowSchema" (dict "create" true) "settings" dict -}}
  {{- if not (get $values $key) }}{{ $_ := set $values $key $default }}{{ end -}}
{{- end -}}
{{- $facts := .root.Files.Get "files/rules.yaml" | fromYaml -}}
{{- $settings := dict -}}
{{- range $key, $value := $values.settings -}}
  {{- if kindIs "slice" $value }}{{ $value = compact $value }}{{ end -}}
  {{- if or $value (kindIs "bool" $value) }}{{ $_ := set $settings $key $value }}{{ end -}}
{{- end -}}
{{- $effective := deepCopy $facts.defaults -}}
{{- range $key, $value := $settings }}{{ $_ := set $effective $key $value }}{{ end -}}

{{- $_ := set . "effective" $effective -}}
{{- range $rule := $facts.rules -}}
  {{- $targets := compact (list .onlyFor) -}}
  {{- if and .onlyForKindsOf (ne (get $effective .id) "ignore") }}{{ range get $effective .onlyForKindsOf -}}
    {{- $found := include "policy.findKind" (dict "plan" $ "key" (print "settings." $rule.onlyForKindsOf) "wanted" .) | fromJson -}}
    {{- $targets = append $targets (dict "group" (regexReplaceAll "/?[^/]*$" .apiVersion "") "resource" $found.resource) -}}
  {{- end }}{{ end -}}
  {{- $_ := set . "targets" (uniq $targets) -}}
{{- end -}}

{{- $repairs := and (eq $values.variant "repair") (ne $effective.blockOwnerDeletion "ignore") -}}
{{- $reliesOnRepair := and $repairs (ne $effective.blockOwnerDeletion "warn") -}}
{{- $repairRefuses := and $reliesOnRepair (eq $values.engine "kubewarden") -}}
{{- $denying := dict -}}
{{- $previewed := dict -}}
{{- $warning := dict -}}
{{- $repairing := dict -}}
{{- $cured := dict -}}
{{- range $facts.rules -}}
  {{- $mode := get $effective .id -}}
  {{- if and (eq $mode "mutate") (eq $values.variant "enforce") -}}
    {{- fail (printf "settings.%s: for mutate, set variant to repair" .id) -}}
  {{- else if eq $mode "ignore" -}}
  {{- else if and $repairs .isCuredByRepair -}}
    {{- /* The repair prevents the harm, so such a rule is off unless it is set, and then only warns. */ -}}
    {{- if hasKey $settings .id }}{{ $_ := set $cured .id "warn" }}{{ end -}}
    {{- $_ := set $previewed .id "warn" -}}
  {{- else if eq $mode "warn" -}}
    {{- $_ := set $warning .id "warn" -}}
  {{- else if and $repairRefuses .dependsOnRepair -}}
    {{- /* The mutating policy gives the verdict. It cannot see what later webhooks change, so another warns of that. */ -}}
    {{- $_ := set $repairing .id "deny" -}}
    {{- $_ := set $warning .id "warn" -}}
    {{- $_ := set $previewed .id "warn" -}}
  {{- else -}}
    {{- $_ := set $denying .id "deny" -}}
    {{- $_ := set $previewed .id "warn" -}}
  {{- end -}}
  {{- $_ := unset $settings .id -}}
{{- end -}}

{{- $policies := list -}}
{{- if eq $values.variant "warn" -}}
  {{- $policies = list (dict "role" "preview" "modes" $previewed "scope" "all") -}}
{{- else -}}
  {{- $scope := $values.enforcedNamespaces | empty | ternary "all" "inside" -}}
  {{- $policies = list (dict "role" "enforce" "modes" $denying "scope" $scope "refuses" true) -}}
  {{- if $repairs -}}
    {{- $_ := set $repairing "blockOwnerDeletion" "mutate" -}}
    {{- $policies = append $policies (dict "role" "repair" "modes" $repairing "scope" $scope "refuses" $reliesOnRepair) -}}
    {{- $policies = append $policies (dict "role" "after-repair" "modes" $cured "scope" $scope) -}}
  {{- end -}}
  {{- if $values.enforcedNamespaces -}}
    {{- $policies = append $policies (dict "role" "preview" "modes" $previewed "scope" "outside") -}}
  {{- end -}}
{{- end -}}
{{- $policies = append $policies (dict "role" "warn" "modes" $warning "scope" "all") -}}

{{- $split := list -}}
{{- range $policy := $policies }}{{ range $suffix, $forDeletions := dict "" false "-deletions" true -}}
  {{- $rules := list -}}
  {{- $modes := dict -}}
  {{- range $facts.rules }}{{ if and (hasKey $policy.modes .id) (eq .judgesDeletions $forDeletions) -}}
    {{- $rules = append $rules . -}}
    {{- $_ := set $modes .id (get $policy.modes .id) -}}
  {{- end }}{{ end -}}
  {{- if or $rules (not $forDeletions) -}}
    {{- $split = append $split (merge (dict "modes" $modes "rules" $rules "suffix" $suffix) (omit $policy "modes")) -}}
  {{- end -}}
  {{- /* Gatekeeper has one webhook for all. */ -}}
  {{- range $rule := ternary list $rules (eq $values.engine "gatekeeper") }}{{ range .furtherPolicies -}}
    {{- $everywhere := omit $rule "targets" -}}
    {{- with .couldObject }}{{ $_ := set $everywhere "conditions" (dict "couldObject" .) }}{{ end -}}
    {{- if or (not .couldObject) (eq $values.engine "kubewarden") -}}
      {{- $own := dict "modes" (pick $modes $rule.id) "rules" (list $everywhere) "suffix" (print "-" .name $suffix) -}}
      {{- $split = append $split (merge $own (pick . "objectSelector" "failsOpen") (omit $policy "modes")) -}}
    {{- end -}}
  {{- end }}{{ end -}}
{{- end }}{{ end -}}

{{- $skipped := list -}}
{{- range $values.skipResources -}}
  {{- $name := regexFind "^[^./]*" . -}}
  {{- $group := regexFind "\\.[^/]*" . | trimPrefix "." -}}
  {{- $skipped = append $skipped (dict "group" (eq $name "*" | ternary "*" $group) "resource" (print $name (regexFind "/.*" .))) -}}
{{- end -}}
{{- range $key, $value := dict "values" $values "facts" $facts "settings" $settings "skipped" $skipped
  "reliesOnRepair" $reliesOnRepair "policies" $split -}}
  {{- $_ := set $ $key $value -}}
{{- end -}}
{{- end -}}

{{/*
The name of .policy on an engine that can change a policy from refusing to warning. The rules on deny keep
one name in every variant, so that applying `warn` over `enforce` ends the refusals without any pruning.
*/}}
{{- define "policy.name" -}}
{{- $isMain := or (eq .role "enforce") (and (eq .role "preview") (eq .scope "all")) -}}
owner-references{{ if not $isMain }}-{{ .role }}{{ end }}{{ .suffix }}
{{- end -}}

{{/* The entry of the built-in kinds or of ownerKinds for the kind .wanted, which stands at .key in the values, as JSON. */}}
{{- define "policy.findKind" -}}
{{- $found := dict -}}
{{- range concat (.plan.root.Files.Get "files/kinds.yaml" | fromYaml).builtIn .plan.effective.ownerKinds -}}
  {{- if and (eq .apiVersion $.wanted.apiVersion) (eq .kind $.wanted.kind) }}{{ $found = omit . "namespaced" }}{{ end -}}
{{- end -}}
{{- if not $found -}}
  {{- fail (printf "%s: also list %s %s in settings.ownerKinds, so that the chart knows its resource" .key .wanted.apiVersion .wanted.kind) -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/* The annotation by which `ownerrefs audit` learns that .policy keeps objects, or nothing. */}}
{{- define "policy.guardAnnotation" -}}
{{- if and .policy.refuses .policy.rules (first .policy.rules).judgesDeletions -}}
  {{- $settings := merge (pick .plan.settings "protectedKinds" "disposableOwners" "exempt") .policy.modes -}}
  {{- $guard := dict "settings" $settings "enforcedNamespaces" (.plan.values.enforcedNamespaces | default list) -}}
owner-references-policy/guard: {{ toJson $guard | toJson }}
{{- end -}}
{{- end -}}

{{/* The resource rules that show a policy what the rules that it is given look at, as JSON. */}}
{{- define "policy.resourceRules" -}}
{{- $entries := list -}}
{{- $everywhere := list -}}
{{- range $rule := . -}}
  {{- range .targets -}}
    {{- $entries = append $entries (dict "apiGroups" (list .group) "apiVersions" (list "*") "resources" (list .resource) "operations" $rule.operations) -}}
  {{- else -}}
    {{- $everywhere = concat $everywhere .operations -}}
  {{- end -}}
{{- end -}}
{{- with $everywhere -}}
  {{- $entries = prepend $entries (dict "apiGroups" (list "*") "apiVersions" (list "*") "resources" (list "*/*") "operations" (uniq . | sortAlpha)) -}}
{{- end -}}
{{- toJson $entries -}}
{{- end -}}

{{/* A regular expression for the skipped resources, each as `resource.group/subresource`. It takes the plan. */}}
{{- define "policy.skippedRegex" -}}
{{- $patterns := list -}}
{{- range .skipped -}}
  {{- $parts := append (splitList "/" .resource) "" -}}
  {{- $patterns = append $patterns (printf "%s.%s/%s" (index $parts 0) .group (index $parts 1)) -}}
{{- end -}}
{{- include "policy.regex" $patterns -}}
{{- end -}}

{{/* The settings under which the rules do what .modes says and nothing else, as JSON. */}}
{{- define "policy.settings" -}}
{{- $settings := deepCopy .plan.settings -}}
{{- /* A module or image that is pinned to an earlier release refuses the key of a later rule, even with `ignore`. */ -}}
{{- range .plan.facts.rules }}{{ if or (hasKey $.modes .id) (ne (get $.plan.facts.defaults .id) "ignore") -}}
  {{- $_ := set $settings .id (get $.modes .id | default "ignore") -}}
{{- end }}{{ end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* The matchExpressions of .policy's namespaceSelector, as JSON. */}}
{{- define "policy.namespaceExpressions" -}}
{{- $expressions := dig "namespaceSelector" "matchExpressions" list .plan.values | default list -}}
{{- with get (dict "inside" "In" "outside" "NotIn") .policy.scope -}}
  {{- $expressions = append $expressions (dict "key" "kubernetes.io/metadata.name" "operator" . "values" $.plan.values.enforcedNamespaces) -}}
{{- end -}}
{{- toJson $expressions -}}
{{- end -}}

{{/* What happens to a request when .policy cannot be evaluated. */}}
{{- define "policy.failurePolicy" -}}
{{- if and .policy.refuses .policy.rules (not .policy.failsOpen) }}{{ .plan.values.failurePolicy | default "Fail" }}{{ else }}Ignore{{ end -}}
{{- end -}}

{{/* The reference to .image, which stands at .key in the values. */}}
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

{{- define "policy.labels" -}}
labels:
  app.kubernetes.io/name: owner-references-policy
{{- end -}}
