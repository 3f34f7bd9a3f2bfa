{{/* What a server reads for .policy, as a JSON list of apiVersion, kind, resource and verbs. */}}
{{- define "policy.reads" -}}
{{- $release := .release -}}
{{- $reads := list -}}
{{- $listing := list "list" -}}
{{- if eq $release.values.engine "kubewarden" -}}
  {{- /* Kubewarden has no discovery call, and lists through a watch after a get. */ -}}
  {{- $listing = list "get" "list" "watch" -}}
  {{- $reads = list
    (dict "apiVersion" "apiextensions.k8s.io/v1" "kind" "CustomResourceDefinition" "resource" "customresourcedefinitions"
      "verbs" (ternary $listing (list "get") $release.settings.listCrds))
    (dict "apiVersion" "apiregistration.k8s.io/v1" "kind" "APIService" "resource" "apiservices" "verbs" (list "get")) -}}
{{- end -}}
{{- $gets := list -}}
{{- range $release.plan.rules }}{{ if hasKey $.policy.modes .id -}}
  {{- range include "policy.withResources" (dict "release" $release "kinds" .reads.lists) | fromJsonArray }}{{ $reads = append $reads (set . "verbs" $listing) }}{{ end -}}
  {{- $followed := include "policy.withResources" (dict "release" $release "kinds" .reads.follows) | fromJsonArray -}}
  {{- range .reads.followsKindsOf }}{{ $followed = concat $followed (include "policy.kindsOf" (dict "release" $release "key" .) | fromJsonArray) }}{{ end -}}
  {{- range $followed }}{{ $reads = append $reads (set . "verbs" (prepend $listing "get" | uniq)) }}{{ end -}}
  {{- range include "policy.kindsOf" (dict "release" $release "key" .reads.getsKindsOf) | fromJsonArray }}{{ $gets = append $gets (set . "verbs" (list "get")) }}{{ end -}}
{{- end }}{{ end -}}
{{- concat $reads $gets | uniq | toJson -}}
{{- end -}}

{{/*
The servers that ask the API server, as JSON: `main`, and on Kubewarden `earlyRefusal` if a policy runs there.
Each has its `name`, its `account`, and the RBAC `rules` that its policies need. It takes the release.
*/}}
{{- define "policy.servers" -}}
{{- $shared := .values.policyServer -}}
{{- $servers := dict -}}
{{- range $policy := eq .values.engine "kubernetes" | ternary list .policies -}}
  {{- $key := "main" -}}
  {{- $reviews := dict "apiGroups" (list "authorization.k8s.io") "resources" (list "subjectaccessreviews") "verbs" (list "create") -}}
  {{- $server := dict "name" $shared.name "rules" (list $reviews) "account" (dict "name" $shared.serviceAccount "namespace" $shared.namespace) -}}
  {{- if eq $.values.engine "gatekeeper" -}}
    {{- $_ := set $server "account" (dict "name" "owner-references-provider" "namespace" $.values.gatekeeper.namespace) -}}
  {{- else if .isEarlyRefusal -}}
    {{- $key = "earlyRefusal" -}}
    {{- $server = dict "name" "owner-references-early-refusal" "rules" list "account" (set $server.account "name" "owner-references-early-refusal") -}}
  {{- else if $shared.create -}}
    {{- $server = dict "name" "owner-references" "rules" $server.rules "account" (set $server.account "name" "owner-references-policy-server") -}}
  {{- end -}}
  {{- $server = get $servers $key | default $server -}}
  {{- range include "policy.reads" (dict "release" $ "policy" $policy) | fromJsonArray -}}
    {{- $rule := dict "apiGroups" (list (include "policy.group" .apiVersion)) "resources" (list .resource) "verbs" .verbs -}}
    {{- $_ := set $server "rules" (append $server.rules $rule | uniq) -}}
  {{- end -}}
  {{- $_ := set $servers $key $server -}}
{{- end -}}
{{- toJson $servers -}}
{{- end -}}
