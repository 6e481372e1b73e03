# Chart values for a shared service: your own registry, Secrets and database, TLS, and monitoring.
image: {repository: registry.example.com/ocrfleet}
imagePullSecrets: [registry]

models:
  small:
    model: LightOnOCR-3-0.8B
    scaling: {minReplicas: 1, maxReplicas: 8}
    cache: {size: 30Gi, accessMode: ReadWriteMany}
  large:
    model: LightOnOCR-3-4B
    scaling: {maxReplicas: 4}
    cache: {size: 50Gi, accessMode: ReadWriteMany}
policies:
  invoices: {objective: cost, minAccuracy: 85}
operator: {gpuBudget: 8}

auth: {existingSecret: ocr-keys}
database: {existingSecret: ocr-database}

gateway:
  autoscaling: {enabled: true}
worker: {replicas: 2}
bucketSecret: bucket-credentials

ingress:
  enabled: true
  className: nginx
  host: ocr.example.com
  tls: {secretName: ocr-tls}

monitoring:
  serviceMonitor: {enabled: true}
  alerts: {enabled: true}
  dashboard: {enabled: true}
