{{- $name := include "ocrfleet.name" . }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "ocrfleet.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "ocrfleet.podSettings" (dict "root" . "values" .Values.operator) | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: test
      {{- include "ocrfleet.container" . | nindent 6 }}
      args:
        - python
        - -c
        - |
          {{- .Files.Get "files/check.py" | nindent 10 }}
      env:
        - {name: GATEWAY, value: "http://{{ $name }}:{{ int .Values.gateway.service.port }}"}
        - {name: OPERATOR, value: "http://{{ $name }}-operator:8080"}
        {{- if not .Values.auth.trustProxy }}
        - name: KEYS
          valueFrom:
            secretKeyRef: {name: {{ include "ocrfleet.apiKeysSecret" . | quote }}, key: {{ quote .Values.auth.key }}}
        {{- end }}
      resources: {{- toYaml .Values.operator.resources | nindent 8 }}
