{{- $component := list . "gateway" }}
{{- $name := include "ocrfleet.name" . }}
{{- $gateway := .Values.gateway }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  {{- if not $gateway.autoscaling.enabled }}
  replicas: {{ int $gateway.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
  template: {{- include "ocrfleet.readerPod" (dict "root" . "component" "gateway" "values" $gateway) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "ocrfleet.labels" $component | nindent 4 }}
  {{- with $gateway.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $gateway.service.type }}
  selector: {{- include "ocrfleet.selector" $component | nindent 4 }}
  ports:
    - name: http
      port: {{ int $gateway.service.port }}
      targetPort: http
      {{- with $gateway.service.nodePort }}
      nodePort: {{ int . }}
      {{- end }}
---
# One at a time, so that even a single gateway never blocks a node's drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
{{- if $gateway.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-gateway}
  minReplicas: {{ int $gateway.autoscaling.minReplicas }}
  maxReplicas: {{ int $gateway.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int $gateway.autoscaling.targetCPUUtilization }}}
{{- end }}
{{- with $gateway.allowFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels: {{- include "ocrfleet.selector" (list $ "test") | nindent 14 }}
    - ports: [{port: metrics}]
{{- end }}
