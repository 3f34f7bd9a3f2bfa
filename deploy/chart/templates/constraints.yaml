{{- $plan := dict "root" . -}}
{{- include "policy.plan" $plan -}}
{{- $values := $plan.values -}}
{{- if eq $values.engine "gatekeeper" -}}
{{- if eq $values.variant "repair" -}}
  {{- fail "variant repair: Gatekeeper cannot change owner references; use warn or enforce, or another engine" -}}
{{- end -}}
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: ownerreferences
  {{- include "policy.labels" . | nindent 2 }}
spec:
  crd:
    spec:
      names:
        kind: OwnerReferences
      validation:
        openAPIV3Schema:
          type: object
          properties:
            provider: {type: string, description: The name of the Provider to ask.}
            rules: {type: array, items: {type: string}, description: The provider is asked when one of these rules applies.}
            reports: {type: string, enum: [refusals, warnings], description: Which part of its verdict is a violation.}
            reportsFailure: {type: boolean, description: Whether a provider that fails is a violation.}
            onlyNamespaces: {type: array, items: {type: string}}
            exceptNamespaces: {type: array, items: {type: string}}
            exempt:
              type: object
              description: Regular expressions for users, groups, namespaces and resources.
              additionalProperties: {type: string}
            settings: {type: object, x-kubernetes-preserve-unknown-fields: true}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              {{- .Files.Get "files/gatekeeper.rego" | trim | nindent 14 }}

{{- $exempt := dict -}}
{{- range $field, $patterns := $plan.settings.exempt -}}
  {{- with include "policy.regex" $patterns }}{{ $_ := set $exempt $field . }}{{ end -}}
{{- end -}}
{{- with include "policy.skippedRegex" $plan }}{{ $_ := set $exempt "resources" . }}{{ end -}}
{{- /* A constraint carries its own settings, since the provider's may still be those of other values. */ -}}
{{- $settings := dict "forProvider" (omit (include "gatekeeper.settings" $plan | fromJson) "exempt" "ownerKinds") -}}
{{- range $plan.facts.settingsInRego }}{{ $_ := set $settings . (get $plan.effective .) }}{{ end -}}
{{- $everyRule := dict -}}
{{- range $plan.policies }}{{ $everyRule = merge $everyRule .modes }}{{ end -}}
{{- $admitsUnchecked := eq $plan.effective.onHostError "allow" -}}

{{- range $policy := $plan.policies -}}
{{- $warns := eq .role "warn" -}}
{{- /* A constraint that refuses cannot also warn, so this one tells of what the other admits unchecked. */ -}}
{{- $modes := $warns | ternary $everyRule .modes -}}
{{- if and $modes $values.gatekeeper.constraints (not (and $warns .suffix)) }}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: OwnerReferences
metadata:
  name: {{ include "policy.name" . }}
  {{- include "policy.labels" . | nindent 2 }}
  annotations:
    # Gatekeeper makes this kind's CRD from the template above.
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    argocd.argoproj.io/sync-wave: "1"
    {{- with include "policy.guardAnnotation" (dict "plan" $plan "policy" .) }}
    {{ . }}
    {{- end }}
spec:
  enforcementAction: {{ eq .role "enforce" | ternary "deny" "warn" }}
  match:
    # The provider's own pods must start without it.
    excludedNamespaces: [{{ toJson $values.gatekeeper.namespace }}]
    {{- with dig "namespaceSelector" "matchExpressions" list $values }}
    namespaceSelector:
      matchExpressions:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  parameters:
    provider: owner-references
    rules: {{ keys $modes | sortAlpha | toJson }}
    reports: {{ $warns | ternary "warnings" "refusals" }}
    reportsFailure: {{ or $warns (not $admitsUnchecked) }}
    {{- with get (dict "inside" "onlyNamespaces" "outside" "exceptNamespaces") .scope }}
    {{ . }}: {{ toJson $values.enforcedNamespaces }}
    {{- end }}
    {{- /* A server-side apply turns a map that loses its last key into a null, which the schema refuses. */}}
    {{- with $exempt }}
    exempt: {{ toJson . }}
    {{- end }}
    settings:
      {{- toYaml $settings | nindent 6 }}
{{- end -}}
{{- end -}}
{{- end }}
