.PHONY: test-faults test-kill bench-commits bench-stored bench-memory bench-soak bench-shared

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
bench-shared: load $(VENV)/.group-dev
	$(BIN)/python -m bench.shared.postgres
	$(BIN)/python -m bench.shared.stores
