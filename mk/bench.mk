# `make bench ARGS='query latency --rounds 3'` runs some groups; `ARGS=--help` lists them.
LOAD_SOURCES := $(wildcard bench/load/*.pyx bench/load/*.pxd) bench/load/build.py

.PHONY: load bench bench-mutants

load: $(VENV)/.load-built

test test-heavy debug: load

bench: load $(VENV)/.group-bench ## Measure the sidecar beside its peers
	$(BIN)/python -m bench.compare $(ARGS)

$(VENV)/.load-built: $(VENV)/.built $(LOAD_SOURCES) | build
	$(BIN)/python -m bench.load.build
	touch $@

bench-mutants: build ## Measure how many loosened rules `compare` finds
	$(BIN)/python -m bench.mutants $(ARGS)
