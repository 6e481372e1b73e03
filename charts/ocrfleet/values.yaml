# OCRModels to create, as name: spec. They can as well be applied apart from the chart.
#   small: {model: LightOnOCR-3-0.8B, scaling: {maxReplicas: 4}}
models: {}
# OCRPolicies to create, as name: spec.
#   invoices: {objective: cost, minAccuracy: 85}
policies: {}

# ocrfleet's own image. None is published: build the Dockerfile, push it, and name it here.
image:
  repository: ocrfleet
  # Default: the chart's appVersion.
  tag: ""
  # sha256:... It wins over the tag.
  digest: ""
  # Also for the engines.
  pullPolicy: IfNotPresent
# Put in front of every image's name: ocrfleet's, PostgreSQL's and vLLM's. For example registry.example.com/mirror.
imageRegistry: ""
# Names of Secrets. The engines get them too.
imagePullSecrets: []

# A ConfigMap with the certificates to trust, for every pod. It replaces the image's own bundle.
privateCA:
  configMap: ""
  key: ca.crt

# Set to false on OpenShift, which assigns the user and group itself.
assignUserIds: true
logLevel: info

auth:
  # A Secret with one `tenant:key` a line. Without one, a Secret with a key for the tenant `default` is created once.
  existingSecret: ""
  key: keys
  # Take no keys, because a proxy in front checks the callers. Set gateway.allowFrom to that proxy.
  trustProxy: false
# Limits by tenant; "*" holds the defaults. A change applies without a restart.
#   billing: {pagesPerMinute: 600, concurrentRequests: 8, storageMB: 2048, policies: [fast], prefixes: [s3://b/billing/]}
tenants: {}

# The largest document, in megabytes. The Ingress's body limit follows it.
maxFileMB: 512
# Hosts from which documents may be fetched by URL.
fetchHosts: []
# The address that clients use, for the URLs of uploaded files. Default: that of the Ingress or HTTPRoute.
publicUrl: ""

# How gateways and job workers reach your buckets: a Secret of variables such as AWS_ACCESS_KEY_ID, ...
bucketSecret: ""
serviceAccount:
  # ... or a workload identity.
  annotations: {}

gateway:
  replicas: 2
  # A HorizontalPodAutoscaler in place of `replicas`. It needs the metrics server.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    targetCPUUtilization: 70
  service:
    type: ClusterIP
    port: 80
    nodePort: null
    annotations: {}
  # NetworkPolicy peers that may call the API. Empty: anything in the cluster.
  allowFrom: []
  # Disk for documents that are being read.
  scratchSize: 8Gi
  # A request may wait 280 s for a model to start, and must then still be read.
  terminationGracePeriodSeconds: 600
  # Processes that draw pages. Each stops at 4 GiB, and the memory limit leaves room for all of them to get there:
  # with less, a page that exhausts memory ends the pod, where it would have failed alone.
  renderWorkers: 2
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 10Gi}
  # Each of the rest is as in a pod, and `worker` and `operator` take them too.
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Job workers. With none, jobs are accepted and wait.
worker:
  replicas: 1
  scratchSize: 8Gi
  terminationGracePeriodSeconds: 60
  renderWorkers: 2
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 10Gi}

operator:
  # The most GPUs that all models together may take. They share it by demand.
  gpuBudget: null
  # A Secret with the token that gateways and workers report demand with. Without one, it is created once.
  token:
    existingSecret: ""
    key: token
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}

# Holds uploaded files and jobs.
database:
  # A Secret with the postgresql:// URL of your own server. The chart then starts none.
  existingSecret: ""
  key: url

# The one small server that the chart starts otherwise. Its volume and its password outlive the release.
postgresql:
  image: postgres:17-trixie
  # A Secret with its password. Without one, it is created once.
  password:
    existingSecret: ""
    key: password
  # Kubernetes refuses a change to these two. To grow the volume, edit the claim.
  storageSize: 20Gi
  storageClassName: ""
  maxConnections: 300
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # It takes podAnnotations, podLabels, nodeSelector, tolerations, affinity and priorityClassName too.

ingress:
  enabled: false
  className: ""
  host: ""
  tls:
    # Keys and documents cross this connection. Turn it off only where TLS ends further out.
    enabled: true
    # Without one, the controller's default certificate.
    secretName: ""
  # The longest that a request may take.
  timeoutSeconds: 3600
  # Added to the chart's own, which set the time and body limits of ingress-nginx.
  annotations: {}

# For the Gateway API. TLS ends at the listener that parentRefs names.
httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  timeoutSeconds: 3600
  annotations: {}

monitoring:
  # These two need the Prometheus Operator. `labels` are those that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    interval: 15s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
  # An OTLP/gRPC collector, such as http://collector.observability:4317, for every pod's traces and metrics.
  otlpEndpoint: ""
