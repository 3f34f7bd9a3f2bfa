{{- $plan := dict "root" . -}}
{{- include "policy.plan" $plan -}}
{{- if eq $plan.values.engine "kubernetes" -}}
{{- include "kubernetes.checkSettings" $plan -}}
{{- include "cel.prepare" $plan -}}
{{- range $policy := $plan.policies -}}
  {{- $shared := list -}}
  {{- range $rule := $plan.facts.rules -}}
    {{- range $policy.rules }}{{ if eq .id $rule.id }}{{ $rule = . }}{{ end }}{{ end -}}
    {{- if hasKey $policy.modes $rule.id -}}
      {{- $rule = set (omit $rule "conditions") "conditions" $rule.kubernetes.conditions -}}
      {{- /*
        A rule for one resource gets its own cost budget, and slows no other write. In a preview, each rule has its own
        matchConditions, which are all that tells the audit log whose grant is missing.
      */ -}}
      {{- if or $rule.onlyFor (and $shared (eq $policy.role "preview")) -}}
        {{- include "kubernetes.policy" (dict "plan" $plan "policy" $policy "suffix" (print "-" (kebabcase $rule.id)) "rules" (list $rule)) -}}
      {{- else -}}
        {{- $shared = append $shared $rule -}}
      {{- end -}}
    {{- end -}}
    {{- $notice := ($rule.kubernetes | default dict).notice -}}
    {{- if and $notice (eq $policy.role "warn") (not $policy.suffix) (ne (get $plan.effective $rule.id) "ignore") -}}
      {{- $shared = append $shared (merge (dict "id" (print $rule.id ", notice")) $notice (pick $rule "variables" "operations" "ignores")) -}}
    {{- end -}}
  {{- end -}}
  {{- with $shared -}}
    {{- include "kubernetes.policy" (dict "plan" $plan "policy" $policy "suffix" "" "rules" .) -}}
  {{- end -}}
{{- end -}}
{{- end }}
