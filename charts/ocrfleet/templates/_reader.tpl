{{/*
The pod of a gateway or a job worker: both run the pipeline, with the same settings.
Takes a dict of root, component (gateway or worker) and values.
*/}}
{{- define "ocrfleet.readerPod" -}}
{{- $root := .root -}}
{{- $all := $root.Values -}}
{{- $name := include "ocrfleet.name" $root -}}
{{- $isGateway := eq .component "gateway" -}}
{{- $takesKeys := and $isGateway (not $all.auth.trustProxy) -}}
{{- $secrets := dict -}}
{{- $settings := dict
  "OCRFLEET_INTERNAL_PORT" "9090"
  "OCRFLEET_OPERATOR_URL" (printf "http://%s-operator:8080" $name)
  "OCRFLEET_DATA_DIR" "/tmp/data"
  "OCRFLEET_TENANTS" "/etc/ocrfleet/tenants/tenants.yaml"
  "OCRFLEET_MAX_FILE_MB" (int $all.maxFileMB)
  "OCRFLEET_RENDER_WORKERS" (int .values.renderWorkers)
  "OCRFLEET_FETCH_HOSTS" (join "," $all.fetchHosts)
  "OCRFLEET_PUBLIC_URL" (include "ocrfleet.publicUrl" $root)
  "OCRFLEET_API_KEYS" ($takesKeys | ternary (print "/etc/ocrfleet/keys/" $all.auth.key) "")
  "OCRFLEET_TRUST_PROXY" (and $isGateway $all.auth.trustProxy)
  "OCRFLEET_JOB_WORKER" ($isGateway | ternary "false" "")
-}}
{{- if $all.database.existingSecret -}}
{{- $_ := set $secrets "OCRFLEET_DATABASE_URL" (list $all.database.existingSecret $all.database.key) -}}
{{- else -}}
{{- $_ := set $settings "OCRFLEET_DATABASE_URL" (printf "postgresql://ocrfleet@%s-postgresql:5432/ocrfleet" $name) -}}
{{- $_ := set $secrets "PGPASSWORD" (list (include "ocrfleet.passwordSecret" $root) $all.postgresql.password.key) -}}
{{- end -}}
{{- $labels := dict "ocrfleet.io/role" .component "ocrfleet.io/engine-client" "true" -}}
metadata: {{- include "ocrfleet.podMetadata" (merge (dict "labels" $labels) .) | nindent 2 }}
spec:
  {{- include "ocrfleet.podSettings" . | nindent 2 }}
  serviceAccountName: {{ $name }}-gateway
  terminationGracePeriodSeconds: {{ int .values.terminationGracePeriodSeconds }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "ocrfleet.selector" (list $root $.component) | nindent 10 }}
    {{- end }}
  containers:
    - name: {{ .component }}
      {{- include "ocrfleet.container" $root | nindent 6 }}
      args: [ocrfleet, {{ $isGateway | ternary "serve" "worker" }}]
      {{- include "ocrfleet.env" (dict "root" $root "values" .values "settings" $settings "secrets" $secrets "wholeSecret" $all.bucketSecret) | nindent 6 }}
      ports:
        {{- if $isGateway }}
        - {name: http, containerPort: 8080}
        {{- end }}
        - {name: metrics, containerPort: 9090}
      {{- include "ocrfleet.probes" ($isGateway | ternary "http" "metrics") | nindent 6 }}
      {{- if $isGateway }}
      # New connections keep coming until every proxy has heard that the pod is going.
      lifecycle: {preStop: {sleep: {seconds: 5}}}
      {{- end }}
      resources: {{- toYaml .values.resources | nindent 8 }}
      volumeMounts:
        {{- if $takesKeys }}
        - {name: keys, mountPath: /etc/ocrfleet/keys, readOnly: true}
        {{- end }}
        - {name: tenants, mountPath: /etc/ocrfleet/tenants, readOnly: true}
        {{- include "ocrfleet.volumeMounts" . | nindent 8 }}
  volumes:
    {{- if $takesKeys }}
    - name: keys
      secret:
        secretName: {{ include "ocrfleet.apiKeysSecret" $root | quote }}
        items: [{key: {{ quote $all.auth.key }}, path: {{ quote $all.auth.key }}}]
    {{- end }}
    - name: tenants
      configMap: {name: {{ $name }}-tenants}
    {{- include "ocrfleet.volumes" . | nindent 4 }}
{{- end }}
