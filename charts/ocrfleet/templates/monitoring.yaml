{{- $monitoring := .Values.monitoring }}
# Apart from the API's Service, which may be a load balancer.
apiVersion: v1
kind: Service
metadata: {{- include "ocrfleet.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # Gateways and workers, also while they drain.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: {{ quote .Release.Name }}
    ocrfleet.io/engine-client: "true"
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "ocrfleet.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitoring.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # Each series gets a `container` label of gateway, worker or operator, which the alerts use.
  selector:
    matchLabels:
      app.kubernetes.io/name: ocrfleet
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  endpoints:
    - {port: metrics, interval: {{ $monitoring.serviceMonitor.interval }}}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "ocrfleet.metadata" (list . "alerts") | nindent 2 }}
    {{- with $monitoring.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "NAMESPACE" .Release.Namespace | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ocrfleet.metadata" (list . "dashboard") | nindent 2 }}
    {{- with $monitoring.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  ocrfleet.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
