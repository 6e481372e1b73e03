# Generated from the types in crds/ocrfleet_crds by `python -m ocrfleet_crds.generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ocrmodels.ocrfleet.io
spec:
  group: ocrfleet.io
  scope: Namespaced
  names:
    kind: OCRModel
    plural: ocrmodels
    categories:
    - ocrfleet
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Model
      type: string
      jsonPath: .spec.model
    - name: Ready
      type: string
      jsonPath: .status.ready
    - name: Queued
      type: integer
      jsonPath: .status.queuedPages
    - name: State
      type: string
      jsonPath: .status.state
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Why
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        type: object
        description: A pool of engines that serve one OCR model.
        required:
        - spec
        properties:
          spec:
            description: What to serve, on which hardware, and how to scale it.
            required:
            - model
            type: object
            x-kubernetes-validations:
            - message: the embedded engine is not vLLM, so remove weights, cache, quantization and speculativeDecoding
              rule: self.model != 'embedded' || !(has(self.weights) || has(self.cache) || has(self.quantization) || has(self.speculativeDecoding))
            - message: ocrfleet chooses the engine's address, so remove --host and --port from extraArgs
              rule: '!has(self.extraArgs) || !self.extraArgs.exists(argument, argument.matches(''^--(host|port)(=|$)''))'
            properties:
              model:
                description: The catalog name, or `embedded` for the CPU engine. For a fine-tune, name its base and set weights.
                enum:
                - LightOnOCR-3-0.8B
                - LightOnOCR-3-1B
                - LightOnOCR-3-4B
                - LightOnOCR-2-1B
                - LightOnOCR-1B-1025
                - LightOnOCR-0.9B-32k-1025
                - LightOnOCR-0.9B-16k-1025
                - embedded
                type: string
              weights:
                type: object
                x-kubernetes-validations:
                - message: claimName reads the weights from a volume, so remove repository, mirror and tokenSecret
                  rule: '!has(self.claimName) || !(has(self.repository) || has(self.mirror) || has(self.tokenSecret))'
                - message: path is a folder within a volume, so set claimName too
                  rule: '!has(self.path) || has(self.claimName)'
                description: 'Where the weights come from. Default: LightOn''s repository on the hub, at the catalog''s revision.'
                properties:
                  repository:
                    maxLength: 200
                    pattern: ^\w[\w.-]*/[\w.-]+$
                    type: string
                    description: A hub repository, as organisation/name, that holds a copy or a fine-tune of the model.
                  revision:
                    maxLength: 200
                    minLength: 1
                    type: string
                    description: 'A commit, tag or branch. With claimName it is only a label: change it when you replace the
                      files.'
                  tokenSecret:
                    required:
                    - name
                    type: object
                    description: A Secret that holds a hub token.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      key:
                        default: token
                        description: The key within it.
                        type: string
                  mirror:
                    maxLength: 2000
                    pattern: ^https?://\S+$
                    type: string
                    description: The URL of a hub mirror.
                  claimName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: A PersistentVolumeClaim that holds the checkpoint, for closed networks. Nothing is downloaded.
                  path:
                    maxLength: 1000
                    minLength: 1
                    type: string
                    description: 'The checkpoint''s folder within the claim. Default: its root.'
              cache:
                type: object
                x-kubernetes-validations:
                - message: set either claimName, to use an existing claim, or size, to have one created
                  rule: has(self.claimName) != has(self.size)
                description: A volume that keeps downloaded weights and compiled kernels, so that later starts are quick and
                  need no hub.
                properties:
                  claimName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: An existing PersistentVolumeClaim. Models may share one. For pods on several nodes it must
                      be ReadWriteMany.
                  size:
                    minimum: 0
                    pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                    description: Create a claim of this size, such as 30Gi. It is deleted with the OCRModel.
                  storageClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: 'The storage class of the created claim. Default: the cluster''s.'
                  accessMode:
                    default: ReadWriteOnce
                    description: Of the created claim. ReadWriteOnce keeps all the model's pods on one node; ReadWriteMany
                      scales past it.
                    enum:
                    - ReadWriteOnce
                    - ReadWriteMany
                    type: string
              gpu:
                type: object
                default: {}
                description: The GPU of each pod. The embedded engine takes none.
                properties:
                  resource:
                    default: nvidia.com/gpu
                    description: The extended resource to request, such as nvidia.com/mig-2g.20gb or amd.com/gpu.
                    maxLength: 253
                    pattern: ^[a-z0-9.-]+/[A-Za-z0-9._-]+$
                    type: string
                  count:
                    default: 1
                    description: GPUs for each pod. More than one splits the model across them; 0 is for a CPU build of vLLM.
                    maximum: 8
                    minimum: 0
                    type: integer
                  memoryShare:
                    default: 0.9
                    description: The fraction of the GPU's memory that vLLM takes. Lower it on a time-sliced GPU.
                    exclusiveMinimum: true
                    maximum: 1
                    type: number
                    minimum: 0
              scheduling:
                type: object
                default: {}
                description: Which nodes the pods run on.
                properties:
                  nodeSelector:
                    description: Labels that a node must have.
                    type: object
                    additionalProperties:
                      type: string
                  tolerations:
                    description: Taints to tolerate. The taint named after the GPU resource is always tolerated.
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                          description: The taint's key. Without one, the operator Exists matches every taint.
                        operator:
                          enum:
                          - Equal
                          - Exists
                          type: string
                          description: 'How the value is compared. Default: Equal.'
                        value:
                          type: string
                          description: The taint's value.
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                          description: 'The effect to tolerate. Default: all of them.'
                        tolerationSeconds:
                          type: integer
                          description: How long a pod stays on a node after a NoExecute taint appears.
                    type: array
                  affinity:
                    type: object
                    description: 'As in a pod: see `kubectl explain pod.spec.affinity`.'
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The pods' PriorityClass.
                  runtimeClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: The pods' RuntimeClass, such as nvidia.
              resources:
                type: object
                default: {}
                description: CPU and memory of each pod.
                properties:
                  requests:
                    description: 'Each entry replaces a default: 2 CPUs and 8Gi for vLLM, and 500m and 2Gi for the embedded
                      engine.'
                    type: object
                    additionalProperties:
                      minimum: 0
                      pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                      x-kubernetes-int-or-string: true
                  limits:
                    description: Limits. There is none by default, apart from the GPU.
                    type: object
                    additionalProperties:
                      minimum: 0
                      pattern: ^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$
                      x-kubernetes-int-or-string: true
              image:
                pattern: ^\S+$
                type: string
                description: 'The engine''s image, used as written. Default: the vLLM release that is known to load the model.'
              extraArgs:
                description: More arguments for the engine. A flag given here replaces ocrfleet's own.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 64
                type: array
              env:
                description: More environment variables. A name given here replaces ocrfleet's own.
                items:
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set either value or valueFrom
                    rule: '!(has(self.value) && has(self.valueFrom))'
                  properties:
                    name:
                      description: The variable's name.
                      minLength: 1
                      type: string
                    value:
                      type: string
                      description: Its value.
                    valueFrom:
                      type: object
                      description: 'Its source, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`.'
                      x-kubernetes-preserve-unknown-fields: true
                maxItems: 128
                type: array
              podLabels:
                description: More labels for the pods.
                type: object
                additionalProperties:
                  type: string
              podAnnotations:
                description: More annotations for the pods. Changing one restarts them.
                type: object
                additionalProperties:
                  type: string
              quantization:
                minLength: 1
                type: string
                description: A vLLM quantization method, such as fp8. The published scores are for unquantized weights.
              speculativeDecoding:
                required:
                - method
                type: object
                description: Draft tokens ahead, to decode faster.
                properties:
                  method:
                    description: A method that vLLM knows, such as eagle3, mtp, draft_model or ngram.
                    minLength: 1
                    type: string
                  model:
                    type: string
                    description: The drafter's hub repository or folder, for the methods that need one.
                  tokens:
                    default: 3
                    description: Tokens drafted at each step.
                    maximum: 32
                    minimum: 1
                    type: integer
              maxInFlight:
                maximum: 1024
                minimum: 1
                type: integer
                description: 'Pages that one pod reads at once. Default: what fits a 24 GB card.'
              startupTimeout:
                default: 20m
                description: How long a pod may take to download and load the model before it is restarted.
                maxLength: 48
                type: string
                x-kubernetes-validations:
                - message: must be a number with a unit, such as 500ms, 90s, 5m or 1h30m
                  rule: self.matches(r'^(?:([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)){1,4}$')
              drainTimeout:
                default: 2m
                description: How long a stopping pod may take to finish its pages.
                maxLength: 48
                type: string
                x-kubernetes-validations:
                - message: must be a number with a unit, such as 500ms, 90s, 5m or 1h30m
                  rule: self.matches(r'^(?:([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)){1,4}$')
              scaling:
                type: object
                x-kubernetes-validations:
                - message: minReplicas must not exceed maxReplicas, which is 1 unless set
                  rule: '!has(self.minReplicas) || self.minReplicas <= self.maxReplicas'
                default: {}
                description: How many pods run.
                properties:
                  mode:
                    enum:
                    - Auto
                    - External
                    type: string
                    default: Auto
                    description: Auto follows the gateways' demand. External follows spec.replicas, for kubectl scale, an
                      HPA or KEDA.
                  minReplicas:
                    default: 0
                    description: Pods kept when there is no work. At 0, the first request waits for a pod to start.
                    maximum: 1000
                    minimum: 0
                    type: integer
                  maxReplicas:
                    default: 1
                    description: The most pods that demand can ask for.
                    maximum: 1000
                    minimum: 0
                    type: integer
                  targetWait:
                    default: 30s
                    description: How soon queued work should be done once new pods are up. Shorter means more pods for the
                      same burst.
                    maxLength: 48
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number with a unit, such as 500ms, 90s, 5m or 1h30m
                      rule: self.matches(r'^(?:([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)){1,4}$')
                  scaleDownDelay:
                    default: 30s
                    description: How long a pod must have been surplus before it is removed.
                    maxLength: 48
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number with a unit, such as 500ms, 90s, 5m or 1h30m
                      rule: self.matches(r'^(?:([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)){1,4}$')
                  idleTimeout:
                    default: 5m
                    description: How long the last pod stays without work, when minReplicas is 0.
                    maxLength: 48
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number with a unit, such as 500ms, 90s, 5m or 1h30m
                      rule: self.matches(r'^(?:([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)){1,4}$')
              replicas:
                default: 1
                description: The number of pods when scaling.mode is External, and ignored otherwise. The operator never writes
                  it.
                maximum: 1000
                minimum: 0
                type: integer
              profile:
                description: What `ocrfleet calibrate` measured on this pool, by resolution.
                items:
                  required:
                  - resolution
                  type: object
                  properties:
                    resolution:
                      description: The resolution that these figures hold for.
                      enum:
                      - 1540px
                      - 2048px
                      - 5mp
                      type: string
                    pagesPerSecond:
                      exclusiveMinimum: true
                      type: number
                      description: Peak throughput of one pod.
                      minimum: 0
                    latencySeconds:
                      exclusiveMinimum: true
                      type: number
                      description: Time to read one page on an idle pod.
                      minimum: 0
                    accuracy:
                      maximum: 100
                      minimum: 0
                      type: number
                      description: Score on your documents, 0 to 100. A policy's minAccuracy is compared with it.
                maxItems: 3
                type: array
          status:
            description: What the operator last saw.
            type: object
            properties:
              observedGeneration:
                default: -1
                description: The generation that the status describes. It is -1 until the operator has seen the resource.
                type: integer
              state:
                type: string
                description: The model's state in one word, such as Ready, Idle, Starting or NoGpuFree.
              ready:
                type: string
                description: Ready pods over desired pods.
              desiredReplicas:
                default: 0
                description: Pods asked for.
                type: integer
              replicas:
                default: 0
                description: Pods that exist.
                type: integer
              readyReplicas:
                default: 0
                description: Pods that take pages.
                type: integer
              queuedPages:
                default: 0
                description: Pages that wait in gateways and jobs.
                type: integer
              startSeconds:
                type: integer
                description: How long the latest pod took to become ready once it had a node.
              revision:
                type: string
                description: The weights that the pods were told to load.
              selector:
                type: string
                description: The pods' label selector, for the scale subresource.
              conditions:
                description: Standard conditions. `kubectl wait`, Helm, Flux and Argo CD read them.
                items:
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                  properties:
                    type:
                      description: Ready, Reconciling, Stalled, Degraded or UpToDate.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    message:
                      default: ''
                      description: The cause and its remedy.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that the condition describes.
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            default:
              observedGeneration: -1
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: the name is a label value, so 63 characters at most
