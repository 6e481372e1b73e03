# The CPU engine, for trying ocrfleet without a GPU. It is not LightOnOCR.
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {name: cpu}
spec:
  model: embedded
  scaling: {maxReplicas: 2}
