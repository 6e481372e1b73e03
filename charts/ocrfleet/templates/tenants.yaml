apiVersion: v1
kind: ConfigMap
metadata: {{- include "ocrfleet.metadata" (list . "tenants") | nindent 2 }}
data:
  tenants.yaml: |
    {{- toYaml .Values.tenants | nindent 4 }}
