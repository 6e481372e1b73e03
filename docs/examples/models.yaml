# The three LightOnOCR-3 models. Each takes one GPU a pod, and none while it is idle.
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {name: small}
spec:
  model: LightOnOCR-3-0.8B
  scaling: {maxReplicas: 4}
---
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {name: medium}
spec:
  model: LightOnOCR-3-1B
---
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {name: large}
spec:
  model: LightOnOCR-3-4B
  scaling: {maxReplicas: 2}
