{{- if not .Values.database.existingSecret }}
{{- $component := list . "postgresql" }}
{{- $postgresql := .Values.postgresql }}
{{- $pod := dict "root" . "component" "postgresql" "values" $postgresql "user" 999 }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "ocrfleet.name" . }}-postgresql
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
  template:
    metadata: {{- include "ocrfleet.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "ocrfleet.podSettings" $pod | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      containers:
        - name: postgresql
          image: {{ include "ocrfleet.inRegistry" (list . $postgresql.image) | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "ocrfleet.containerSecurity" . | nindent 10 }}
          command:
            - sh
            - -c
            - |
              {{- .Files.Get "files/postgresql.sh" | nindent 14 }}
          env:
            - {name: PGDATA, value: /data/pgdata}
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: postgres}
            - {name: MAX_CONNECTIONS, value: {{ int $postgresql.maxConnections | quote }}}
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "ocrfleet.passwordSecret" . | quote }}, key: {{ quote $postgresql.password.key }}}
          ports:
            - {name: postgresql, containerPort: 5432}
          # No liveness probe: killing a server that is recovering only makes it start over.
          readinessProbe:
            exec: {command: [pg_isready, --quiet]}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{- toYaml $postgresql.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 64Mi}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $postgresql.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $postgresql.storageSize }}}
---
apiVersion: v1
kind: Service
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  selector: {{- include "ocrfleet.selector" $component | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432, targetPort: postgresql}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "ocrfleet.metadata" $component | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "ocrfleet.selector" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: postgresql}]
      from:
        {{- range list "gateway" "worker" }}
        - podSelector:
            matchLabels: {{- include "ocrfleet.selector" (list $ .) | nindent 14 }}
        {{- end }}
{{- end }}
