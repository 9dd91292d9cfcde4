.PHONY: test-faults test-kill bench-commits bench-stored bench-memory bench-soak
.PHONY: bench-shared bench-servers

# Outages, failovers, overload and cut-off writes, which spend seconds waiting.
test-faults: build $(VENV)/.group-dev
	$(BIN)/pytest tests/slow/faults

# kill -9 under load, 50 times on each durable store.
test-kill: build $(VENV)/.group-dev
	KILLS=50 $(BIN)/pytest --capture=no --timeout=1800 tests/system/faults -k kill

# Each takes options: make bench-soak OPTIONS='--store memory --seconds 60'
bench-commits bench-stored bench-memory bench-soak: bench-%: build $(VENV)/.group-dev
	$(BIN)/python -m bench.scale.$* $(OPTIONS)

# PostgreSQL beside a plain SQL function; then each shared store with a million conversations.
bench-shared: load $(VENV)/.group-bench ## Measure only the shared stores beside their peers
	$(BIN)/python -m bench.compare shared distant fleet --seconds 1 --rounds 3 $(ARGS)
	$(BIN)/python -m bench.shared.costs

bench-servers: build $(VENV)/.group-dev
	$(BIN)/python -m bench.shared.stores
