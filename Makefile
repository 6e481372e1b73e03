# Each target sets up what it needs. Only Python 3.11 or newer has to be installed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
SUITES := test-browser test-services test-cluster test-vllm

.PHONY: demo test lint $(SUITES) soak bench kind generate constraints

demo: .venv/.installed
	@$(BIN)/ocrfleet read docs/examples/report.pdf

test: lint
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist loadfile

lint: .venv/.dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(SUITES): test-%: .venv/.dev-installed
	tests/$*/run

soak: .venv/.dev-installed
	$(INSTALL) atheris
	$(BIN)/pytest tests/soak
	$(BIN)/python -m tests.soak.fuzz_requests
	$(BIN)/python -m tests.soak.fuzz_grounding

# make bench CORPUS=folder/of/pdfs ONLY="pages queueing"
bench: .venv/.dev-installed
	$(BIN)/python -m tests.bench $(if $(CORPUS),--corpus $(CORPUS)) $(ONLY)

kind:
	tests/cluster/kind-up

generate: .venv/.installed
	$(BIN)/python -m ocrfleet_crds.generate

# Moves every pin to the newest release.
constraints:
	$(PYTHON) -m venv --clear .cache/pins
	.cache/pins/bin/python -m pip install --quiet --editable '.[dev]'
	echo '# The versions that the image and CI are built with. `make constraints` rewrites this file.' > $@.txt
	.cache/pins/bin/python -m pip freeze --exclude-editable >> $@.txt

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing ocrfleet into .venv" >&2
	@$(INSTALL) --editable .
	@touch $@

.venv/.dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ocrfleet needs Python 3.11 or newer: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv
