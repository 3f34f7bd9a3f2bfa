{{- $release := include "policy.release" . | fromJson -}}
{{- $keeper := $release.values.keeper | default dict -}}
{{- if $keeper.enabled -}}
{{- $image := $keeper.image | default dict -}}
{{- if not $image.repository }}{{ $image = dig "gatekeeper" "image" dict $release.values }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: owner-references-keeper
  namespace: {{ .Release.Namespace | toJson }}
  {{- include "policy.labels" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: owner-references-keeper
  {{- include "policy.labels" . | nindent 2 }}
rules:
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces, persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [list, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # A StatefulSet that waited for a kept claim goes on only once it is touched.
  - {apiGroups: [apps], resources: [statefulsets], verbs: [list]}
  - {apiGroups: [apps], resources: [statefulsets/status], verbs: [patch]}
  # The protected kinds. The keeper deletes nothing, but changing an object's owner references takes `delete`.
  {{- range include "policy.kindsOf" (dict "release" $release "key" "protectedKinds") | fromJsonArray }}
  - {apiGroups: [{{ include "policy.group" .apiVersion | toJson }}], resources: [{{ toJson .resource }}], verbs: [get, list, patch, delete]}
  {{- end }}
  # The kinds of owners, to confirm that an owner is gone.
  {{- $owners := dict }}
  {{- range concat $release.plan.listedResources $release.settings.ownerKinds }}{{ if ne .resource "secrets" }}
    {{- $group := include "policy.group" .apiVersion }}
    {{- $_ := set $owners $group (append (get $owners $group | default list) .resource | uniq) }}
  {{- end }}{{ end }}
  {{- range $group, $resources := $owners }}
  - {apiGroups: [{{ toJson $group }}], resources: {{ toJson $resources }}, verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: owner-references-keeper
  {{- include "policy.labels" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: owner-references-keeper}
subjects:
  - {kind: ServiceAccount, name: owner-references-keeper, namespace: {{ .Release.Namespace | toJson }}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: owner-references-keeper
  namespace: {{ .Release.Namespace | toJson }}
  {{- include "policy.labels" . | nindent 2 }}
spec:
  schedule: {{ $keeper.schedule | default "*/5 * * * *" | toJson }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next Job finishes whatever this Job leaves undone.
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        spec:
          serviceAccountName: owner-references-keeper
          restartPolicy: Never
          imagePullSecrets: {{ $keeper.imagePullSecrets | default list | toJson }}
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: keeper
              image: {{ include "policy.imageReference" (dict "image" $image "key" "keeper.image" "target" "push-image" "chart" .Chart) | toJson }}
              command: [/ownerrefs, guard, keep, --all-namespaces]
              resources: {{ $keeper.resources | default dict | toJson }}
              securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}
