{{/* What the chart's pods have in common. Each meets the `restricted` Pod Security Standard. */}}

{{/* Takes a dict of root, values (the component's) and user. */}}
{{- define "ocrfleet.podSettings" -}}
# Otherwise a Service named ocrfleet would set OCRFLEET_PORT to a URL.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if .root.Values.assignUserIds }}
  runAsUser: {{ .user | default 10001 }}
  runAsGroup: {{ .user | default 10001 }}
  fsGroup: {{ .user | default 10001 }}
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a dict of root, component, values, and any labels of its own. */}}
{{- define "ocrfleet.podMetadata" -}}
labels:
  {{- /* No version: a new chart alone restarts nothing. */}}
  {{- merge (include "ocrfleet.selector" (list .root .component) | fromYaml) (.labels | default dict) (.values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with .values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "ocrfleet.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A container of ocrfleet's own image. */}}
{{- define "ocrfleet.container" -}}
image: {{ include "ocrfleet.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "ocrfleet.containerSecurity" . }}
{{- end }}

{{/* Takes the port's name. Liveness is lenient, since a restart fails every request in progress. */}}
{{- define "ocrfleet.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 180
readinessProbe:
  httpGet: {path: /readyz, port: {{ . }}}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 3
livenessProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
{{- end }}

{{/*
The environment of the operator, a gateway or a worker. Takes a dict of root, values, and two dicts by variable:
`settings`, where an empty value sets nothing, and `secrets`, of (list name key). `wholeSecret` names a Secret of more.
The user's own `env` replaces a variable of the same name: server-side apply refuses a list that has it twice.
*/}}
{{- define "ocrfleet.env" -}}
{{- $root := .root -}}
{{- $settings := merge .settings (dict
  "OCRFLEET_HOST" "*"
  "OCRFLEET_PORT" "8080"
  "OCRFLEET_NAMESPACE" $root.Release.Namespace
  "OCRFLEET_LOG_LEVEL" $root.Values.logLevel
  "OTEL_EXPORTER_OTLP_ENDPOINT" $root.Values.monitoring.otlpEndpoint
) -}}
{{- if $root.Values.privateCA.configMap -}}
{{- range list "SSL_CERT_FILE" "REQUESTS_CA_BUNDLE" "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" -}}
{{- $_ := set $settings . (print "/etc/ocrfleet/ca/" $root.Values.privateCA.key) -}}
{{- end -}}
{{- end -}}
{{- $secrets := set (.secrets | default dict) "OCRFLEET_OPERATOR_TOKEN" (list (include "ocrfleet.tokenSecret" $root) $root.Values.operator.token.key) -}}
{{- range .values.env -}}
{{- $_ := unset $settings .name -}}
{{- $_ := unset $secrets .name -}}
{{- end -}}
env:
  {{- range $name, $value := $settings }}
  {{- if $value }}
  - {name: {{ $name }}, value: {{ quote $value }}}
  {{- end }}
  {{- end }}
  {{- range $name, $source := $secrets }}
  - name: {{ $name }}
    valueFrom: {secretKeyRef: {name: {{ first $source | quote }}, key: {{ last $source | quote }}}}
  {{- end }}
  {{- with .values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- $whole := .wholeSecret | empty | ternary list (list (dict "secretRef" (dict "name" .wholeSecret))) }}
{{- with concat $whole (.values.envFrom | default list) }}
envFrom: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The mounts and volumes of the same three, after any of their own. Each takes a dict of root and values. */}}
{{- define "ocrfleet.volumeMounts" -}}
- {name: scratch, mountPath: /tmp}
{{- if .root.Values.privateCA.configMap }}
- {name: ca, mountPath: /etc/ocrfleet/ca, readOnly: true}
{{- end }}
{{- with .values.volumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "ocrfleet.volumes" -}}
- name: scratch
  emptyDir: {sizeLimit: {{ .values.scratchSize | default "64Mi" }}}
{{- with .root.Values.privateCA.configMap }}
- name: ca
  configMap: {name: {{ quote . }}}
{{- end }}
{{- with .values.volumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
