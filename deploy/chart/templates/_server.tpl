{{/* The ServiceAccount that asks the API server, as JSON. It takes the plan, and is empty without a server. */}}
{{- define "policy.serviceAccount" -}}
{{- $server := .values.policyServer -}}
{{- if eq .values.engine "gatekeeper" -}}
  {{- dict "name" "owner-references-provider" "namespace" .values.gatekeeper.namespace | toJson -}}
{{- else if eq .values.engine "kubewarden" -}}
  {{- dict "name" ($server.create | default false | ternary "owner-references-policy-server" $server.serviceAccount) "namespace" $server.namespace | toJson -}}
{{- end -}}
{{- end -}}

{{/* What the rules in .modes read, as a JSON list of apiVersion, kind, resource and verbs. */}}
{{- define "policy.reads" -}}
{{- $plan := .plan -}}
{{- $reads := list -}}
{{- $listing := list "list" -}}
{{- if eq $plan.values.engine "kubewarden" -}}
  {{- /* Kubewarden has no discovery call, and lists through a watch after a get. */ -}}
  {{- $listing = list "get" "list" "watch" -}}
  {{- $reads = list
    (dict "apiVersion" "apiextensions.k8s.io/v1" "kind" "CustomResourceDefinition" "resource" "customresourcedefinitions"
      "verbs" (ternary $listing (list "get") $plan.effective.listCrds))
    (dict "apiVersion" "apiregistration.k8s.io/v1" "kind" "APIService" "resource" "apiservices" "verbs" (list "get")) -}}
{{- end -}}
{{- $gets := list -}}
{{- range $rule := $plan.facts.rules }}{{ if hasKey $.modes $rule.id -}}
  {{- range $rule.lists }}{{ $reads = append $reads (merge (dict "verbs" $listing) .) }}{{ end -}}
  {{- range get $plan.effective ($rule.getsKindsOf | default "") | default list -}}
    {{- $found := include "policy.findKind" (dict "plan" $plan "key" (print "settings." $rule.getsKindsOf) "wanted" .) | fromJson -}}
    {{- $gets = append $gets (set $found "verbs" (list "get")) -}}
  {{- end -}}
  {{- if kindIs "slice" $rule.followsKindsOf -}}
    {{- $followed := concat $rule.follows ($plan.values.readableKinds | default list) -}}
    {{- range $rule.followsKindsOf }}{{ $followed = concat (get $plan.effective .) $followed }}{{ end -}}
    {{- range $followed -}}
      {{- $found := include "policy.findKind" (dict "plan" $plan "key" "readableKinds" "wanted" .) | fromJson -}}
      {{- $reads = append $reads (set $found "verbs" (prepend $listing "get" | uniq)) -}}
    {{- end -}}
  {{- end -}}
{{- end }}{{ end -}}
{{- concat $reads $gets | uniq | toJson -}}
{{- end -}}

{{/* The RBAC rules of the server, for the plan that it is given, as JSON. */}}
{{- define "policy.rbacRules" -}}
{{- $modes := dict -}}
{{- range .policies }}{{ $modes = merge $modes .modes }}{{ end -}}
{{- $rules := list (dict "apiGroups" (list "authorization.k8s.io") "resources" (list "subjectaccessreviews") "verbs" (list "create")) -}}
{{- range include "policy.reads" (dict "plan" . "modes" $modes) | fromJsonArray -}}
  {{- $rules = append $rules (dict "apiGroups" (list (regexReplaceAll "/?[^/]*$" .apiVersion "")) "resources" (list .resource) "verbs" .verbs) -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/* The settings of Gatekeeper's provider, as JSON. It takes the plan. */}}
{{- define "gatekeeper.settings" -}}
{{- $modes := dict -}}
{{- range .policies }}{{ $role := .role }}{{ range $rule, $_ := .modes -}}
  {{- $_ := set $modes $rule (eq $role "warn" | ternary "warn" "deny") -}}
{{- end }}{{ end -}}
{{- include "policy.settings" (dict "plan" . "modes" $modes) -}}
{{- end -}}
