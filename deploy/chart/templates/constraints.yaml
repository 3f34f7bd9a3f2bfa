{{- $release := include "policy.release" . | fromJson -}}
{{- $values := $release.values -}}
{{- if eq $values.engine "gatekeeper" -}}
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
{{- range $field, $patterns := $release.settings.exempt -}}
  {{- with include "policy.regex" $patterns }}{{ $_ := set $exempt $field . }}{{ end -}}
{{- end -}}
{{- $skipped := list -}}
{{- range include "policy.skipped" $release | fromJsonArray -}}
  {{- $parts := append (splitList "/" .resource) "" -}}
  {{- $skipped = append $skipped (printf "%s.%s/%s" (index $parts 0) .group (index $parts 1)) -}}
{{- end -}}
{{- with include "policy.regex" $skipped }}{{ $_ := set $exempt "resources" . }}{{ end -}}
{{- $forProvider := dict -}}
{{- range $release.policies }}{{ if eq .role "warn" }}{{ $forProvider = omit .settings "exempt" "ownerKinds" }}{{ end }}{{ end -}}
{{- /* The Rego tests who is exempt. The provider needs only the namespaces, for a cascade that reaches into one. */ -}}
{{- with $release.settings.exempt.namespaces }}{{ $_ := set $forProvider "exempt" (dict "namespaces" .) }}{{ end -}}
{{- /* A constraint carries its own settings, since the provider's settings may still be those of other values. */ -}}
{{- $settings := dict "forProvider" $forProvider -}}
{{- range $release.plan.settingsInRego }}{{ $_ := set $settings . (get $release.settings .) }}{{ end -}}

{{- range $release.policies -}}
{{- $warns := eq .role "warn" -}}
{{- if and .modes $values.gatekeeper.constraints }}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: OwnerReferences
metadata:
  name: owner-references{{ if not .isMain }}-{{ .role }}{{ end }}{{ .suffix }}
  {{- include "policy.labels" . | nindent 2 }}
  annotations:
    # Gatekeeper makes this kind's CRD from the template above.
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    argocd.argoproj.io/sync-wave: "1"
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
    rules: {{ keys .modes | sortAlpha | toJson }}
    reports: {{ $warns | ternary "warnings" "refusals" }}
    reportsFailure: {{ or $warns (ne $release.settings.onHostError "allow") }}
    {{- with and $values.enforcedNamespaces (get (dict "enforced" "onlyNamespaces" "unenforced" "exceptNamespaces") .scope) }}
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
