{{- $plan := dict "root" . -}}
{{- include "policy.plan" $plan -}}
{{- $server := $plan.values.policyServer -}}
{{- if and (eq $plan.values.engine "kubewarden") $server.create -}}
{{- $account := include "policy.serviceAccount" $plan | fromJson -}}
{{- $image := required "policyServer.image: set it to the image of your other policy servers. `kubectl get policyservers -o wide` shows it" $server.image -}}
{{- $onAnotherNode := dict "weight" 100 "podAffinityTerm" (dict "topologyKey" "kubernetes.io/hostname"
  "labelSelector" (dict "matchLabels" (dict "kubewarden/policy-server" "owner-references"))) -}}
{{- $spec := dict "image" $image "replicas" ($server.replicas | default 2) "serviceAccountName" $account.name
  "priorityClassName" "system-cluster-critical"
  "affinity" (dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $onAnotherNode))) -}}
{{- /* Kubewarden's controller makes a PodDisruptionBudget of either field, and takes only one. */ -}}
{{- if not (hasKey ($server.spec | default dict) "minAvailable") }}{{ $_ := set $spec "maxUnavailable" 1 }}{{ end -}}
{{- range $key, $value := $server.spec }}{{ $_ := set $spec $key $value }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $account | nindent 2 }}
  {{- include "policy.labels" . | nindent 2 }}
---
apiVersion: policies.kubewarden.io/v1
kind: PolicyServer
metadata:
  name: owner-references
  {{- include "policy.labels" . | nindent 2 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
