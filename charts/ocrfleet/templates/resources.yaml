{{- /*
Fails on a field that the CRD does not have: the API server would drop it with no more than a warning.
Takes (list path value schema).
*/}}
{{- define "ocrfleet.refuseUnknownFields" }}
{{- $path := index . 0 }}
{{- $value := index . 1 }}
{{- $schema := index . 2 }}
{{- if and $schema.properties (kindIs "map" $value) }}
{{- range $field, $child := $value }}
{{- if not (hasKey $schema.properties $field) }}
{{- fail (printf "%s has no field %q. Its fields are: %s." $path $field (keys $schema.properties | sortAlpha | join ", ")) }}
{{- end }}
{{- include "ocrfleet.refuseUnknownFields" (list (print $path "." $field) $child (get $schema.properties $field)) }}
{{- end }}
{{- else if and $schema.items (kindIs "slice" $value) }}
{{- range $value }}
{{- include "ocrfleet.refuseUnknownFields" (list (print $path "[]") . $schema.items) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $section := list "models" "policies" }}
{{- $definition := ($.Files.Get (printf "crds/ocr%s.yaml" $section) | fromYaml).spec }}
{{- $version := first $definition.versions }}
{{- range $name, $spec := get $.Values $section }}
{{- include "ocrfleet.refuseUnknownFields" (list (print $section "." $name) $spec $version.schema.openAPIV3Schema.properties.spec) }}
---
apiVersion: {{ $definition.group }}/{{ $version.name }}
kind: {{ $definition.names.kind }}
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "ocrfleet.labels" (list $ $section) | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
