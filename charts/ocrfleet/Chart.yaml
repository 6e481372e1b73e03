apiVersion: v2
name: ocrfleet
description: An autoscaled OCR service on the LightOnOCR models, with one document API in front of them
type: application
version: 0.1.0
appVersion: 0.1.0
# Pods drain with the preStop `sleep` action.
kubeVersion: ">=1.30.0-0"
keywords: [ocr, vllm, lightonocr, operator]
annotations:
  artifacthub.io/license: Apache-2.0
