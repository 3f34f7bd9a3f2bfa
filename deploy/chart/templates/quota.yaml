{{- $release := include "policy.release" . | fromJson -}}
{{- $values := $release.values -}}
{{- if or (eq $values.engine "gatekeeper") (and (eq $values.engine "kubewarden") $values.policyServer.create) -}}
# GKE admits a pod of this priority class only in a namespace that has a quota for it. The quota counts every such pod
# of the namespace, so it is too high to be reached.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: owner-references-critical-pods
  namespace: {{ (eq $values.engine "gatekeeper" | ternary $values.gatekeeper $values.policyServer).namespace | toJson }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
{{- end }}
