{{- /*
A template cannot make a secret: it would differ in every render, and `lookup` is blind under Argo CD.
So a hook creates the missing ones in the cluster. No release owns them, so neither an uninstall nor a prune takes them.
*/}}
{{- $arguments := list }}
{{- if not (or .Values.auth.existingSecret .Values.auth.trustProxy) }}
{{- $arguments = append $arguments (printf "--api-keys=%s/%s" (include "ocrfleet.apiKeysSecret" .) .Values.auth.key) }}
{{- end }}
{{- if not .Values.operator.token.existingSecret }}
{{- $arguments = append $arguments (printf "--random=%s/%s" (include "ocrfleet.tokenSecret" .) .Values.operator.token.key) }}
{{- end }}
{{- if not (or .Values.database.existingSecret .Values.postgresql.password.existingSecret) }}
{{- $arguments = append $arguments (printf "--random=%s/%s" (include "ocrfleet.passwordSecret" .) .Values.postgresql.password.key) }}
{{- end }}

{{- define "ocrfleet.secretsHook" -}}
{{ include "ocrfleet.metadata" (list (first .) "secrets") }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- if $arguments }}
{{- $name := print (include "ocrfleet.name" .) "-secrets" }}
{{- $pod := dict "root" . "component" "secrets" "values" .Values.operator }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ocrfleet.secretsHook" (list . -2) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ocrfleet.secretsHook" (list . -2) | nindent 2 }}
rules:
  # It can neither read nor change one that exists.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "ocrfleet.secretsHook" (list . -1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "ocrfleet.secretsHook" (list . 0) | nindent 2 }}
spec:
  backoffLimit: 3
  # After a plain `kubectl apply` nothing else removes it, and a Job cannot be changed.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels:
        {{- include "ocrfleet.selector" (list . "secrets") | nindent 8 }}
        # A Job with a sidecar never ends.
        sidecar.istio.io/inject: "false"
      annotations: {linkerd.io/inject: disabled}
    spec:
      {{- include "ocrfleet.podSettings" $pod | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      containers:
        - name: secrets
          {{- include "ocrfleet.container" . | nindent 10 }}
          args: {{ concat (list "python" "-m" "ocrfleet_operator.bootstrap" (print "--namespace=" .Release.Namespace)) $arguments | toJson }}
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
{{- end }}
