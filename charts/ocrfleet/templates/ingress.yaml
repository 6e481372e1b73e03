{{- with .Values.ingress }}
{{- if .enabled }}
{{- $limits := dict
  "proxy-read-timeout" (int .timeoutSeconds)
  "proxy-send-timeout" (int .timeoutSeconds)
  "proxy-buffering" "off"
  "proxy-request-buffering" "off"
}}
{{- /* A document in JSON is a third larger than the file. */}}
{{- $_ := set $limits "proxy-body-size" (printf "%dm" (div (mul $.Values.maxFileMB 4) 3 | add 2)) }}
{{- $annotations := dict }}
{{- range $name, $value := $limits }}
{{- $_ := set $annotations (print "nginx.ingress.kubernetes.io/" $name) (toString $value) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "ocrfleet.metadata" (list $ "gateway") | nindent 2 }}
  annotations: {{- mergeOverwrite $annotations .annotations | toYaml | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tls.enabled }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tls.secretName }}
      secretName: {{ quote . }}
      {{- end }}
  {{- end }}
  rules:
    - host: {{ required "Set ingress.host to the name that clients will use." .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "ocrfleet.name" $ }}, port: {name: http}}
{{- end }}
{{- end }}
