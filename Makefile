PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CYTHON_SOURCES := $(shell find src sidecar -name '*.pyx' -o -name '*.pxd')

.PHONY: build run test lint clean

build: $(VENV)/.built

run: build
	$(BIN)/toollatch serve examples/cmnd/tools.json --state .state/toollatch.db

test: build $(VENV)/.group-dev
	$(BIN)/pytest

lint: $(VENV)/.group-dev $(VENV)/.group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $$(git ls-files '*.pyx' '*.pxd')
	$(BIN)/mypy

clean:
	rm -rf $(VENV) build dist
	find src sidecar bench -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --group build
	@echo "Compiling toollatch, which takes a minute or so"
	$(BIN)/pip install --quiet --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.built: $(VENV)/.installed setup.py $(CYTHON_SOURCES)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

# Installs one of the dependency groups in pyproject.toml.
$(VENV)/.group-%: pyproject.toml | $(VENV)/.installed
	$(BIN)/pip install --quiet --group $*
	touch $@

include $(wildcard mk/*.mk)
