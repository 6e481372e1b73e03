# Generated from the types in crds/ocrfleet_crds by `python -m ocrfleet_crds.generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ocrpolicies.ocrfleet.io
spec:
  group: ocrfleet.io
  scope: Namespaced
  names:
    kind: OCRPolicy
    plural: ocrpolicies
    categories:
    - ocrfleet
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Objective
      type: string
      jsonPath: .spec.objective
    - name: Min accuracy
      type: number
      jsonPath: .spec.minAccuracy
    - name: Max latency
      type: string
      jsonPath: .spec.maxLatency
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: How pages are matched with models and resolutions. Callers name it in a request's model field.
        properties:
          spec:
            description: What to optimise, and within which bounds.
            default: {}
            type: object
            properties:
              objective:
                default: cost
                description: 'What to optimise: cost (the cheapest route that suits the page), latency (the earliest expected
                  finish) or accuracy (the best-scoring route).'
                enum:
                - cost
                - latency
                - accuracy
                type: string
              minAccuracy:
                maximum: 100
                minimum: 0
                type: number
                description: 'Use only routes with at least this score: olmOCR-bench points, or your calibrated score. A route
                  with no score meets no floor.'
              maxLatency:
                maxLength: 48
                type: string
                x-kubernetes-validations:
                - message: must be a number with a unit, such as 500ms, 90s, 5m or 1h30m
                  rule: self.matches(r'^(?:([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)){1,4}$')
                description: Prefer routes that are expected to finish a page within this time, such as 10s or 4500ms. It
                  is not a time-out.
              allowedModels:
                items:
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                description: Catalog names or OCRModel names. By default, every model in the namespace.
              maxResolution:
                description: Never draw a page larger than this.
                enum:
                - 1540px
                - 2048px
                - 5mp
                type: string
              maxEscalations:
                default: 4
                description: Read a doubted page again at most this many times. The default reaches every step of the ladder.
                maximum: 8
                minimum: 0
                type: integer
              allowStandIn:
                type: boolean
                description: Let a warm model serve while the chosen one is cold or swamped. By default it may, unless the
                  objective is accuracy.
