# Weights from a volume that was filled beforehand: the pod downloads nothing.
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {name: staged}
spec:
  model: LightOnOCR-3-0.8B
  weights: {claimName: weights, path: LightOnOCR-3-0.8B, revision: 36d8636925327c671bd8e479c517a004f7566bd9}
  # Keeps the compiled kernels, which shortens every start after the first.
  cache: {size: 10Gi}
