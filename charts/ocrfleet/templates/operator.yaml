{{- $component := list . "operator" }}
{{- $pod := dict "root" . "component" "operator" "values" .Values.operator }}
{{- $budget := .Values.operator.gpuBudget }}
{{- $settings := dict
  "OCRFLEET_IMAGE" (include "ocrfleet.image" .)
  "OCRFLEET_REGISTRY" (.Values.imageRegistry | trimSuffix "/")
  "OCRFLEET_IMAGE_PULL_POLICY" .Values.image.pullPolicy
  "OCRFLEET_IMAGE_PULL_SECRETS" (join "," .Values.imagePullSecrets)
  "OCRFLEET_CA_CONFIG_MAP" .Values.privateCA.configMap
  "OCRFLEET_CA_KEY" .Values.privateCA.key
  "OCRFLEET_GPU_BUDGET" (kindIs "invalid" $budget | ternary "" (int $budget | toString))
  "OCRFLEET_ASSIGN_UID" (toString .Values.assignUserIds)
  "OCRFLEET_ENGINE_TRACES_ENDPOINT" .Values.monitoring.otlpEndpoint
}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  # Never two at once. Gateways keep serving while there is none.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
  template:
    metadata: {{- include "ocrfleet.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "ocrfleet.podSettings" $pod | nindent 6 }}
      serviceAccountName: {{ include "ocrfleet.name" . }}-operator
      containers:
        - name: operator
          {{- include "ocrfleet.container" . | nindent 10 }}
          args: [ocrfleet-operator]
          {{- include "ocrfleet.env" (merge (dict "settings" $settings) $pod) | nindent 10 }}
          ports:
            - {name: http, containerPort: 8080}
          {{- include "ocrfleet.probes" "http" | nindent 10 }}
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          volumeMounts: {{- include "ocrfleet.volumeMounts" $pod | nindent 12 }}
      volumes: {{- include "ocrfleet.volumes" $pod | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  selector: {{- include "ocrfleet.selector" $component | nindent 4 }}
  ports:
    # Demand reports come in here too. The name is what the ServiceMonitor looks for.
    - {name: metrics, port: 8080, targetPort: http}
