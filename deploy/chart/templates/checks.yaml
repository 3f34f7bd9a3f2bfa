{{- /* Renders nothing. It fails on values that the schema admits but that cannot work. */ -}}
{{- $release := include "policy.release" . | fromJson -}}
{{- $values := $release.values -}}

{{- if and (eq $values.variant "enforce") (eq $release.settings.blockOwnerDeletion "mutate") -}}
  {{- fail "settings.blockOwnerDeletion: for mutate, set variant to repair" -}}
{{- else if and (eq $values.engine "gatekeeper") (eq $values.variant "repair") -}}
  {{- fail "variant repair: Gatekeeper cannot change owner references; use warn or enforce, or another engine" -}}
{{- else if and (eq $values.engine "kubewarden") (gt (int $values.timeoutEvalSeconds) (int $values.timeoutSeconds)) -}}
  {{- fail "timeoutEvalSeconds: it may be at most timeoutSeconds" -}}
{{- else if and $values.backgroundAudit (ne $values.engine "kubewarden") -}}
  {{- fail "backgroundAudit: only Kubewarden has the audit scanner; remove the value, and run `ownerrefs audit`" -}}
{{- end -}}

{{- if eq $values.engine "kubernetes" -}}
  {{- $instead := "remove it, or use the engine kubewarden or gatekeeper" -}}
  {{- if $release.given.listCrds }}{{ fail (print "settings.listCrds: the engine kubernetes cannot list CRDs; " $instead) }}{{ end -}}
  {{- range $rule := $release.plan.rules }}{{ if ne (get $release.settings .id) "ignore" -}}
    {{- if or .needsAServer (get $release.given .reads.getsKindsOf) -}}
      {{- fail (printf "settings.%s: the engine kubernetes cannot look objects up; %s" (ternary .id .reads.getsKindsOf .needsAServer) $instead) -}}
    {{- end -}}
    {{- range $key, $pattern := .settingsMustMatch }}{{ if not (regexMatch $pattern (get $release.settings $key)) -}}
      {{- fail (printf "settings.%s: the engine kubernetes takes only a value that matches %s; set settings.%s to ignore, or use another engine" $key $pattern $rule.id) -}}
    {{- end }}{{ end -}}
  {{- end }}{{ end -}}
  {{- $serves := .Capabilities.APIVersions -}}
  {{- $mutates := or ($serves.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") ($serves.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy") -}}
  {{- range $release.policies }}{{ if and (eq .role "repair") (not $mutates) -}}
    {{- fail (print "variant repair: the engine kubernetes needs MutatingAdmissionPolicy, which this cluster does not serve. "
      "It is on from Kubernetes 1.36, and behind a feature gate from 1.34. "
      "To render without a cluster, pass --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") -}}
  {{- end }}{{ end -}}
{{- end -}}

{{- /*
An earlier chart's guard goes with the upgrade, sooner than the API server loads today's guard. In that gap the
garbage collector would take what was being kept.
*/ -}}
{{- range $kind, $apiVersion := dict "ClusterAdmissionPolicy" "policies.kubewarden.io/v1"
  "OwnerReferences" "constraints.gatekeeper.sh/v1beta1" "ValidatingAdmissionPolicy" "admissionregistration.k8s.io/v1" -}}
  {{- if and $.Release.IsUpgrade ($.Capabilities.APIVersions.Has (print $apiVersion "/" $kind)) -}}
    {{- range (lookup $apiVersion $kind "" "").items -}}
      {{- $annotations := .metadata.annotations | default dict -}}
      {{- if and (contains "cascadingDeletion" (get $annotations "owner-references-policy/guard")) (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name)
        (not (lookup "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "" "owner-references-guard")) -}}
        {{- fail "this upgrade would remove the release's deletion guard before the new guard is in force, and lose what is being kept. Nothing was changed. Install the new guard first, as CHANGELOG.md of owner-references-policy shows" -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
