{{/* Names, labels and addresses. */}}

{{/* Short enough for a suffix, and for the hash that a StatefulSet's pods get in a label. */}}
{{- define "ocrfleet.name" -}}
{{- contains "ocrfleet" .Release.Name | ternary .Release.Name (print .Release.Name "-ocrfleet") | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "ocrfleet.selector" -}}
app.kubernetes.io/name: ocrfleet
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "ocrfleet.labels" -}}
{{- $root := first . -}}
{{ include "ocrfleet.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" | trunc 63 }}
{{- end }}

{{/* The name, namespace and labels of a component's object. Takes (list $ component). */}}
{{- define "ocrfleet.metadata" -}}
name: {{ include "ocrfleet.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "ocrfleet.labels" . | nindent 2 }}
{{- end }}

{{/* Takes (list $ image). */}}
{{- define "ocrfleet.inRegistry" -}}
{{- list ((first .).Values.imageRegistry | trimSuffix "/") (last .) | compact | join "/" -}}
{{- end }}

{{- define "ocrfleet.image" -}}
{{- $image := .Values.image -}}
{{- $version := $image.digest | empty | ternary (print ":" ($image.tag | default .Chart.AppVersion)) (print "@" $image.digest) -}}
{{- include "ocrfleet.inRegistry" (list . (print $image.repository $version)) -}}
{{- end }}

{{- define "ocrfleet.apiKeysSecret" -}}
{{- .Values.auth.existingSecret | default (print (include "ocrfleet.name" .) "-api-keys") -}}
{{- end }}

{{- define "ocrfleet.tokenSecret" -}}
{{- .Values.operator.token.existingSecret | default (print (include "ocrfleet.name" .) "-operator") -}}
{{- end }}

{{- define "ocrfleet.passwordSecret" -}}
{{- .Values.postgresql.password.existingSecret | default (print (include "ocrfleet.name" .) "-postgresql") -}}
{{- end }}

{{/* Empty when the API is not reached from outside the cluster. */}}
{{- define "ocrfleet.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{- .Values.publicUrl | trimSuffix "/" -}}
{{- else if .Values.ingress.enabled -}}
{{- .Values.ingress.tls.enabled | ternary "https" "http" }}://{{ .Values.ingress.host -}}
{{- else if and .Values.httpRoute.enabled .Values.httpRoute.hostnames -}}
https://{{ first .Values.httpRoute.hostnames -}}
{{- end -}}
{{- end }}
