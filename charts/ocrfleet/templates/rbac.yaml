# Both accounts stay within the namespace. Job workers use the gateway's.
{{- range list "gateway" "operator" }}
{{- $metadata := include "ocrfleet.metadata" (list $ .) }}
{{- $name := printf "%s-%s" (include "ocrfleet.name" $) . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
  {{- if and (eq . "gateway") $.Values.serviceAccount.annotations }}
  annotations: {{- toYaml $.Values.serviceAccount.annotations | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ocrfleet.metadata" (list . "gateway") | nindent 2 }}
rules:
  - {apiGroups: [ocrfleet.io], resources: [ocrmodels, ocrpolicies], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ocrfleet.metadata" (list . "operator") | nindent 2 }}
rules:
  - {apiGroups: [ocrfleet.io], resources: [ocrmodels], verbs: [get, list, watch]}
  - {apiGroups: [ocrfleet.io], resources: [ocrmodels/status], verbs: [patch]}
  # To make an OCRModel the owner of its objects.
  - {apiGroups: [ocrfleet.io], resources: [ocrmodels/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [services, persistentvolumeclaims], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch]}
  # It marks the least busy pod as the one to remove.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
