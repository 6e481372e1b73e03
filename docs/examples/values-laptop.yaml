# Chart values for a cluster of one small node, such as kind.
gateway:
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 256Mi}
worker:
  resources:
    requests: {cpu: 50m, memory: 256Mi}
postgresql:
  storageSize: 2Gi
  resources:
    requests: {cpu: 50m, memory: 128Mi}
