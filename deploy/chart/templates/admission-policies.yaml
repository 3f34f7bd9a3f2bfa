{{- $plan := dict "root" . -}}
{{- include "policy.plan" $plan -}}
{{- if eq $plan.values.engine "kubernetes" -}}
{{- include "kubernetes.checkSettings" $plan -}}
{{- include "cel.prepare" $plan -}}
{{- range $policy := $plan.policies -}}
  {{- $name := include "policy.name" $policy -}}
  {{- $shared := list -}}
  {{- range $rule := $plan.facts.rules -}}
    {{- if not (hasKey $policy.modes $rule.id) -}}
    {{- else if $rule.onlyFor -}}
      {{- /* In a policy of its own, it has its own cost budget and slows no other write. */ -}}
      {{- include "kubernetes.policy" (dict "plan" $plan "policy" $policy "name" (print $name "-" (kebabcase $rule.id)) "rules" (list $rule) "mutates" false) -}}
    {{- else -}}
      {{- $shared = append $shared $rule -}}
    {{- end -}}
    {{- $notice := ($rule.kubernetes | default dict).notice -}}
    {{- if and $notice (eq $policy.role "warn") (not $policy.suffix) (ne (get $plan.effective $rule.id) "ignore") -}}
      {{- $shared = append $shared (merge (dict "id" (print $rule.id ", notice") "variables" $rule.variables "operations" $rule.operations) $notice) -}}
    {{- end -}}
  {{- end -}}
  {{- with $shared -}}
    {{- include "kubernetes.policy" (dict "plan" $plan "policy" $policy "name" $name "rules" . "mutates" (eq $policy.role "repair")) -}}
  {{- end -}}
{{- end -}}
{{- end }}
