PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CYTHON_SOURCES := $(shell find src sidecar -name '*.pyx' -o -name '*.pxd')
EXTENSIONS := $(subst /,.,$(shell find src sidecar -name '_*.pyx' | cut -d/ -f2- | cut -d. -f1))
# The tests wait about as long as they compute, so there are more workers than cores.
WORKERS ?= 4
PARALLEL = --numprocesses=$(WORKERS) --dist=worksteal -p no:benchmark

# Without cached bytecode, each of the tests' many processes compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help build run test test-heavy lint debug clean

.DEFAULT_GOAL := build

help:
	@grep -hE '^[a-z-]+:.* ## ' $(MAKEFILE_LIST) | sed 's/:.* ## /\t/' | expand -t 20

# The dependencies download while the extensions compile.
ifeq ($(filter-out build run,$(MAKECMDGOALS)),)
MAKEFLAGS += --jobs=2
endif

build: $(VENV)/.built $(VENV)/.installed $(VENV)/.bytecode

run: build ## Serve the example's rules on 127.0.0.1:50051
	$(BIN)/toollatch serve examples/cmnd/tools.json --state .state/toollatch.db

test: build $(VENV)/.group-dev ## Run the tests; ARGS='-k refund' picks some
	$(BIN)/pytest $(PARALLEL) $(or $(ARGS),-m 'not heavy')

test-heavy: build $(VENV)/.group-dev ## Run the tests that `make test` leaves out for their cost
	$(BIN)/pytest $(PARALLEL) -m heavy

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
	PYTHONPATH=$(abspath build/debug/lib) $(BIN)/python -X dev -m pytest $(PARALLEL) $(ARGS)

clean: ## Remove what was built
	rm -rf $(VENV) $(VENV)-* build dist
	find src sidecar bench -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.group-build: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --group build
	touch $@

$(VENV)/.installed: pyproject.toml | $(VENV)/.group-build
	SKIP_EXTENSIONS=1 $(BIN)/pip install --quiet --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.built: setup.py $(CYTHON_SOURCES) | $(VENV)/.group-build
	@echo "Compiling toollatch, which takes a minute or two the first time"
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

$(VENV)/.bytecode: $(shell find src sidecar/toollatch_sidecar -name '*.py') | $(BIN)/python
	$(BIN)/python -m compileall -q src sidecar/toollatch_sidecar
	touch $@

# Installs one of the dependency groups in pyproject.toml.
$(VENV)/.group-%: pyproject.toml | $(VENV)/.installed
	$(BIN)/pip install --quiet --group $*
	touch $@

include $(wildcard mk/*.mk)
