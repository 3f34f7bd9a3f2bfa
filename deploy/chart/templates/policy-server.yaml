{{- $release := include "policy.release" . | fromJson -}}
{{- $values := $release.values.policyServer -}}
{{- range $key, $server := include "policy.servers" $release | fromJson }}
{{- /* The early refusal reads every protected object. On a server of its own, that work can hold up no write. */ -}}
{{- if and (eq $release.values.engine "kubewarden") (or $values.create (eq $key "earlyRefusal")) -}}
{{- $image := required "policyServer.image: set it to the image of your other policy servers. `kubectl get policyservers -o wide` shows it" $values.image -}}
{{- $onAnotherNode := dict "weight" 100 "podAffinityTerm" (dict "topologyKey" "kubernetes.io/hostname"
  "labelSelector" (dict "matchLabels" (dict "kubewarden/policy-server" .name))) -}}
{{- $spec := dict "image" $image "replicas" ($values.replicas | default 2) "serviceAccountName" .account.name
  "affinity" (dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $onAnotherNode))) -}}
{{- if eq $key "main" }}{{ $_ := set $spec "priorityClassName" "system-cluster-critical" }}{{ end -}}
{{- /* Kubewarden's controller makes a PodDisruptionBudget of either field, and takes only one. */ -}}
{{- if not (hasKey ($values.spec | default dict) "minAvailable") }}{{ $_ := set $spec "maxUnavailable" 1 }}{{ end -}}
{{- range $field, $value := $values.spec }}{{ $_ := set $spec $field $value }}{{ end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml .account | nindent 2 }}
  {{- include "policy.labels" . | nindent 2 }}
---
apiVersion: policies.kubewarden.io/v1
kind: PolicyServer
metadata:
  name: {{ .name }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
