.PHONY: bench-embedded bench-sweep

bench-embedded: build $(VENV)/.group-dev
	$(BIN)/pytest bench/embedded --quiet --benchmark-quiet --benchmark-disable-gc
	$(BIN)/python -m bench.replay

bench-sweep: build $(VENV)/.group-dev
	$(BIN)/python -m bench.sweep
