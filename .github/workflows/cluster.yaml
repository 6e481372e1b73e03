name: Cluster

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  kind:
    name: The cluster suite on kind
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - uses: helm/kind-action@v1
        with: {install_only: true}
      - run: make test-cluster

  image:
    name: The image for ${{ matrix.runner }}
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: docker build --tag ocrfleet .
      - name: Read a document with no network and a read-only root
        run: >-
          docker run --rm --network none --read-only --tmpfs /tmp --volume "$PWD/docs/examples:/examples:ro"
          ocrfleet ocrfleet read /examples/report.pdf
