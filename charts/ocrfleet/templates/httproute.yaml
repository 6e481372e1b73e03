{{- with .Values.httpRoute }}
{{- if .enabled }}
{{- if not .parentRefs }}
{{- fail "Set httpRoute.parentRefs to the Gateway, and its HTTPS listener, that the route attaches to." }}
{{- end }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "ocrfleet.metadata" (list $ "gateway") | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- toYaml .parentRefs | nindent 4 }}
  {{- with .hostnames }}
  hostnames: {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    # The defaults are written out, or Argo CD would show them as a difference.
    - matches:
        - path: {type: PathPrefix, value: /}
      backendRefs:
        - {group: "", kind: Service, name: {{ include "ocrfleet.name" $ }}, port: {{ int $.Values.gateway.service.port }}, weight: 1}
      timeouts: {request: {{ int .timeoutSeconds }}s}
{{- end }}
{{- end }}
