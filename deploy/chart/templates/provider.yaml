{{- $release := include "policy.release" . | fromJson -}}
{{- if eq $release.values.engine "gatekeeper" -}}
{{- $values := required "gatekeeper: these values are missing; upgrade with --reset-then-reuse-values" $release.values.gatekeeper -}}
{{- $image := include "policy.imageReference" (dict "image" $values.image "key" "gatekeeper.image" "target" "push-image" "chart" .Chart) -}}
{{- if eq (empty $values.tls.secretName) (empty $values.tls.issuerRef) -}}
  {{- fail "gatekeeper.tls: set either secretName, or issuerRef for cert-manager" -}}
{{- end -}}
{{- $ca := required "gatekeeper.tls.caBundle: set it to the CA that signs the provider's certificate" $values.tls.caBundle -}}
{{- if not (contains "-----BEGIN" $ca) }}{{ $ca = b64dec $ca }}{{ end -}}
{{- if or (not (contains "-----BEGIN CERTIFICATE-----" $ca)) (contains "PRIVATE KEY" $ca) -}}
  {{- fail "gatekeeper.tls.caBundle: expected certificates alone, as PEM or as PEM in base64" -}}
{{- end -}}
{{- $name := "owner-references-provider" -}}
{{- $host := printf "%s.%s.svc" $name $values.namespace -}}
{{- $metadata := printf "name: %s\nnamespace: %s\n%s" $name (toJson $values.namespace) (include "policy.labels" .) -}}
{{- $selector := dict "app.kubernetes.io/name" "owner-references-policy" "app.kubernetes.io/component" "provider" | toJson -}}
{{- /* Two constraints may each wait for the provider, within Gatekeeper's one webhook call. */ -}}
{{- $timeout := max 1 (div $release.values.timeoutSeconds 3) -}}
{{- $settings := "" -}}
{{- range $release.policies }}{{ if eq .role "warn" }}{{ $settings = toJson .settings }}{{ end }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata | nindent 2 }}
data:
  # A rule on deny only warns where its constraint's enforcementAction is warn.
  settings.json: {{ toJson $settings }}
{{- with $values.tls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- $metadata | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ toJson $host }}]
  issuerRef: {{ toJson . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{ $selector }}
  template:
    metadata:
      labels: {{ $selector }}
      annotations:
        checksum/settings: {{ sha256sum $settings | quote }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: system-cluster-critical
      {{- with $values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ $selector }}
      containers:
        - name: provider
          image: {{ toJson $image }}
          args:
            - --listen=0.0.0.0:8443
            - --health-listen=0.0.0.0:8080
            - --settings=/etc/provider/settings/settings.json
            - --cert-file=/etc/provider/tls/tls.crt
            - --key-file=/etc/provider/tls/tls.key
            - --client-ca-file=/etc/provider/client/ca.crt
            - {{ print "--client-name=" ($values.client.dnsName | default (printf "gatekeeper-webhook-service.%s.svc" $values.namespace)) | toJson }}
            - --timeout-ms={{ sub (mul $timeout 1000) 200 }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: settings, mountPath: /etc/provider/settings, readOnly: true}
            - {name: tls, mountPath: /etc/provider/tls, readOnly: true}
            - {name: client, mountPath: /etc/provider/client, readOnly: true}
      volumes:
        - name: settings
          configMap:
            name: {{ $name }}
        - name: tls
          secret:
            secretName: {{ $values.tls.secretName | default (print $name "-tls") | toJson }}
        - name: client
          secret:
            secretName: {{ toJson $values.client.caSecretName }}
            # The Secret also holds Gatekeeper's keys.
            items: [{key: ca.crt, path: ca.crt}]
---
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  selector: {{ $selector }}
  ports:
    - {name: https, port: 8443, targetPort: https}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ $selector }}
---
apiVersion: externaldata.gatekeeper.sh/v1beta1
kind: Provider
metadata:
  name: owner-references
  {{- include "policy.labels" . | nindent 2 }}
spec:
  url: {{ printf "https://%s:8443/validate" $host | toJson }}
  timeout: {{ $timeout }}
  caBundle: {{ b64enc $ca }}
{{- end }}
