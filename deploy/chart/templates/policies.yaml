{{- $release := include "policy.release" . | fromJson -}}
{{- $values := $release.values -}}
{{- if eq $values.engine "kubewarden" -}}
{{- $expressions := .Files.Get "files/kubewarden.yaml" | fromYaml -}}
{{- $servers := include "policy.servers" $release | fromJson -}}
{{- $module := include "policy.imageReference" (dict "image" $values.module "key" "module" "target" "push" "chart" .Chart) -}}
{{- range $release.policies }}
{{- $context := dict "release" $release "policy" . "expressions" $expressions }}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  {{- /* A policy can move neither to another server nor from protect to monitor, so each gets another name. */}}
  name: owner-references{{ if and $values.policyServer.create (not .isEarlyRefusal) }}-dedicated{{ end }}{{ if ne .role "enforce" }}-{{ .role }}{{ end }}{{ .suffix }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  module: {{ print "registry://" $module | toJson }}
  policyServer: {{ (ternary $servers.earlyRefusal $servers.main .isEarlyRefusal).name | toJson }}
  {{- if has .role (list "enforce" "repair") }}
  mode: protect
  {{- else }}
  # In protect mode, a timeout would refuse the request.
  mode: monitor
  {{- end }}
  mutating: {{ eq .role "repair" }}
  failurePolicy: {{ .failurePolicy }}
  timeoutSeconds: {{ $values.timeoutSeconds }}
  timeoutEvalSeconds: {{ $values.timeoutEvalSeconds | default (max 2 (sub $values.timeoutSeconds 1)) }}
  backgroundAudit: {{ eq .role "audit" }}
  settings:
    {{- toYaml .settings | nindent 4 }}
  contextAwareResources:
    {{- $kinds := list }}
    {{- range include "policy.reads" $context | fromJsonArray }}{{ $kinds = append $kinds (pick . "apiVersion" "kind") }}{{ end }}
    {{- uniq $kinds | toYaml | nindent 4 }}
  {{- with .namespaceExpressions }}
  namespaceSelector:
    matchExpressions:
      {{- toYaml . | nindent 6 }}
  {{- end }}
  {{- if .isEarlyRefusal }}
  # The pods of Deployments, StatefulSets and DaemonSets have these labels. The API server tests labels before it
  # converts an object for the conditions, so their deletions take no longer.
  objectSelector:
    matchExpressions:
      - {key: pod-template-hash, operator: DoesNotExist}
      - {key: statefulset.kubernetes.io/pod-name, operator: DoesNotExist}
      - {key: pod-template-generation, operator: DoesNotExist}
  {{- end }}
  {{- if eq .role "audit" }}
  # Only the audit scanner asks this policy. The scanner skips a wildcard, and ignores the conditions.
  rules:
    {{- include "policy.namedRules" (dict "resources" $release.plan.listedResources "operations" (list "CREATE") "skipped" $values.skipResources) | trim | nindent 4 }}
  matchConditions:
    - {name: never, expression: "false"}
  {{- else if .modes }}
  rules:
    {{- include "policy.resourceRules" $context | trim | nindent 4 }}
  matchConditions:
    {{- include "cel.matchConditions" $context | trim | nindent 4 }}
  {{- else }}
  # No rule refuses, so this policy matches nothing.
  rules:
    - {apiGroups: [nothing.invalid], apiVersions: [v1], resources: [nothing], operations: [CREATE]}
  matchConditions:
    - {name: never, expression: "false"}
  {{- end }}
{{- end }}
{{- end }}
