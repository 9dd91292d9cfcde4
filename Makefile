PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CYTHON_SOURCES := $(shell find src sidecar -name '*.pyx' -o -name '*.pxd')
EXTENSIONS := $(subst /,.,$(shell find src sidecar -name '_*.pyx' | cut -d/ -f2- | cut -d. -f1))

# Without cached bytecode, each of the tests' many processes compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help build run test lint debug clean

.DEFAULT_GOAL := build

help:
	@grep -hE '^[a-z-]+:.* ## ' $(MAKEFILE_LIST) | sed 's/:.* ## /\t/' | expand -t 20

build: $(VENV)/.built

run: build ## Serve the example's rules on 127.0.0.1:50051
	$(BIN)/toollatch serve examples/cmnd/tools.json --state .state/toollatch.db

test: build $(VENV)/.group-dev ## Run the tests; ARGS='-k refund' picks some
	$(BIN)/pytest $(ARGS)

# An extension's stub declares only what Python code uses of it.
lint: build $(VENV)/.group-dev $(VENV)/.group-lint ## Check style, types, stubs and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $$(git ls-files '*.pyx' '*.pxd')
	$(BIN)/mypy
	$(BIN)/stubtest --mypy-config-file pyproject.toml --concise \
		--ignore-missing-stub --ignore-disjoint-bases $(EXTENSIONS)
	$(BIN)/python .ci/layers.py

debug: build $(VENV)/.group-dev ## Run the tests on a build with index checks and symbols
	DEBUG_BUILD=1 $(BIN)/python setup.py --quiet build \
		--build-lib build/debug/lib --build-temp build/debug/temp
	PYTHONPATH=$(abspath build/debug/lib) $(BIN)/python -X dev -m pytest $(ARGS)

clean: ## Remove what was built
	rm -rf $(VENV) $(VENV)-* build dist
	find src sidecar bench -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --group build
	@echo "Compiling toollatch, which takes a minute or two"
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
