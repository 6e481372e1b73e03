{{- $component := list . "worker" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  {{- if hasKey .Values.worker "replicas" }}
  replicas: {{ int .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
  template: {{- include "ocrfleet.readerPod" (dict "root" . "component" "worker" "values" .Values.worker) | nindent 4 }}
