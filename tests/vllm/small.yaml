# A small public vision model in a LightOnOCR model's place. Every flag not named here is the operator's own.
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {name: small}
spec:
  model: LightOnOCR-3-0.8B
  weights: {repository: HuggingFaceTB/SmolVLM-256M-Instruct}
  gpu: {count: 0}
  maxInFlight: 4
  extraArgs:
    - --dtype=bfloat16
    - --enforce-eager
    - --max-model-len=4096
    - --max-num-batched-tokens=2048
    # At 512, SmolVLM counts an unsplit image as no patches, and the first request ends the engine.
    - --mm-processor-kwargs={"size":{"longest_edge":1024}}
  env:
    - {name: HF_HUB_OFFLINE, value: "1"}
    - {name: GLOO_SOCKET_IFNAME, value: lo}
    - {name: OMP_NUM_THREADS, value: "1"}
    - {name: VLLM_CPU_KVCACHE_SPACE, value: "1"}
    - {name: VLLM_CPU_OMP_THREADS_BIND, value: nobind}
