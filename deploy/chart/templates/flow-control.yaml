{{- $release := include "policy.release" . | fromJson -}}
{{- $server := (include "policy.servers" $release | fromJson).main -}}
{{- if and $server $release.values.flowSchema.create -}}
# ServiceAccounts share one priority level. A write holds a seat in it while it waits for the server,
# so the server's own requests need seats that no such write can take.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: owner-references-policy
  {{- include "policy.labels" . | nindent 2 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 8, handSize: 4, queueLengthLimit: 250}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: owner-references-policy
  {{- include "policy.labels" . | nindent 2 }}
spec:
  priorityLevelConfiguration:
    name: owner-references-policy
  # Before the built-in schemas for ServiceAccounts, of which the first has 900.
  matchingPrecedence: 750
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            {{- toYaml $server.account | nindent 12 }}
      resourceRules:
        {{- range $server.rules }}
        - {{ merge (dict "clusterScope" true "namespaces" (list "*")) . | toYaml | nindent 10 | trim }}
        {{- end }}
      # API discovery.
      nonResourceRules:
        - verbs: [get]
          nonResourceURLs: ["*"]
{{- end }}
