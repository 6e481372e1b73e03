# Every model that ocrfleet can serve. To add one, add an entry; `catalog.py` documents the fields.
# Scores and speeds are LightOn's published figures (one H100, vLLM 0.30.0, 512 olmOCR-bench pages).

families:
  qwen: &qwen
    unit: 32
    modes: [plain, grounding]
    resolutions: [1540px, 2048px, 5mp]
    context: 24576
    sampling: {temperature: 0.1, top_p: 1.0, max_tokens: 12288}
    image: vllm/vllm-openai:v0.30.0
    arguments:
      - --limit-mm-per-prompt={"image":1}
      - --mm-processor-cache-gb=0
      - --no-enable-prefix-caching
      - --default-chat-template-kwargs={"enable_thinking":false}
  pixtral: &pixtral
    unit: 28
    modes: [plain]
    resolutions: [1540px]
    sampling: {temperature: 0.2, top_p: 0.9, max_tokens: 12288}
    # The 0.30.0 image ships a transformers release with which these models fail to import.
    image: vllm/vllm-openai:v0.33.0
    arguments:
      - --limit-mm-per-prompt={"image":1}
      - --mm-processor-cache-gb=0
      - --no-enable-prefix-caching
    # Past this, throughput stays level and each page only gets slower.
    max_in_flight: 32

models:
  - <<: *qwen
    name: LightOnOCR-3-0.8B
    repository: lightonai/LightOnOCR-3-0.8B
    revision: 36d8636925327c671bd8e479c517a004f7566bd9
    parameters_billions: 0.8
    weights_gb: 1.7
    # vLLM holds each running page's pixels in host memory, and 24 GB cards often come with only 16 GB of that.
    max_in_flight: 64
    pages_per_second: {1540px: 4.78, 5mp: 3.32}
    scored_at: 5mp
    scores:
      olmOCR-bench:
        {overall: 85.5, arxiv: 89.6, old_scans_maths: 87.6, tables: 90.8, old_scans: 48.7, headers_footers: 88.2,
         columns: 85.2, tiny_text: 94.1}
      ParseBench: {overall: 74.6, tables: 84.5, charts: 64.7, content: 88.9, formatting: 66.7, grounding: 68.2}
      fr-bench-pdf2md:
        {overall: 70.5, forms: 47.8, graphics: 71.4, handwritten: 33.3, long_table: 70.9, long_table_2: 68.0,
         columns: 80.6, tiny_text: 85.4}

  - <<: *pixtral
    name: LightOnOCR-3-1B
    repository: lightonai/LightOnOCR-3-1B
    revision: 23d544085c886bbdace647bcfab91203299417e2
    parameters_billions: 1
    weights_gb: 2.0
    modes: [plain, grounding]
    context: 16384
    sampling: {temperature: 0.1, top_p: 1.0, max_tokens: 12288}
    lone_page_seconds: 2.7
    scored_at: 1540px
    scores:
      olmOCR-bench:
        {overall: 84.5, arxiv: 90.4, old_scans_maths: 80.6, tables: 89.9, old_scans: 48.3, headers_footers: 87.6,
         columns: 85.9, tiny_text: 93.7}
      ParseBench: {overall: 71.4, tables: 84.8, charts: 57.3, content: 88.6, formatting: 64.5, grounding: 61.7}
      fr-bench-pdf2md:
        {overall: 69.6, forms: 40.2, graphics: 70.8, handwritten: 37.0, long_table: 82.1, long_table_2: 73.0,
         columns: 77.6, tiny_text: 80.7}

  - <<: *qwen
    name: LightOnOCR-3-4B
    repository: lightonai/LightOnOCR-3-4B
    revision: b71010f095dc3735de7ee6b9969bff8f8f50b39a
    parameters_billions: 4
    weights_gb: 9.1
    # What a 24 GB card has room for beside the weights; an H100 takes 128 or more.
    max_in_flight: 32
    pages_per_second: {1540px: 3.36, 5mp: 2.02}
    scored_at: 5mp
    scores:
      olmOCR-bench:
        {overall: 86.3, arxiv: 91.1, old_scans_maths: 89.1, tables: 90.2, old_scans: 52.5, headers_footers: 89.2,
         columns: 85.6, tiny_text: 93.2}
      ParseBench: {overall: 75.1, tables: 83.8, charts: 66.1, content: 89.9, formatting: 67.6, grounding: 68.3}
      fr-bench-pdf2md:
        {overall: 74.1, forms: 49.6, graphics: 70.5, handwritten: 46.1, long_table: 83.6, long_table_2: 71.7,
         columns: 83.6, tiny_text: 88.3}

  - <<: *pixtral
    name: LightOnOCR-2-1B
    repository: lightonai/LightOnOCR-2-1B
    revision: be7c41313c30e940fe5571de59e5fabc779e00c8
    parameters_billions: 1
    weights_gb: 2.0
    context: 16384
    scored_at: 1540px
    scores:
      # Published without the headers and footers category.
      olmOCR-bench: {overall: 83.2}

  - <<: *pixtral
    name: LightOnOCR-1B-1025
    repository: lightonai/LightOnOCR-1B-1025
    parameters_billions: 1
    # Published for another setup than the rest.
    pages_per_second: {1540px: 5.71}

  - <<: *pixtral
    name: LightOnOCR-0.9B-32k-1025
    repository: lightonai/LightOnOCR-0.9B-32k-1025
    parameters_billions: 0.9
    latin_only: true

  - <<: *pixtral
    name: LightOnOCR-0.9B-16k-1025
    repository: lightonai/LightOnOCR-0.9B-16k-1025
    parameters_billions: 0.9
    latin_only: true

  # RapidOCR on the CPU, behind the same protocol. It is not LightOnOCR.
  - name: embedded
    parameters_billions: 0.01
    unit: 32
    modes: [plain, grounding]
    resolutions: [1540px, 2048px, 5mp]
    sampling: {temperature: 0, top_p: 1.0, max_tokens: 12288}
    max_in_flight: 2
