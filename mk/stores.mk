.PHONY: test-faults test-kill bench-commits bench-stored bench-memory bench-soak bench-shared

# Release 0.1.0, built from the repository's history, to share a server with.
OLD_TOOLLATCH ?= $(CURDIR)/build/0.1.0/venv/bin/toollatch
$(CURDIR)/build/0.1.0/venv/bin/toollatch:
	mkdir -p build/0.1.0/source
	git archive 2c48afd | tar -x -C build/0.1.0/source
	$(BIN)/python -m venv build/0.1.0/venv
	build/0.1.0/venv/bin/pip install --quiet './build/0.1.0/source[redis]'

# Outages, failovers, upgrades, overload and cut-off writes, which spend seconds waiting.
test-faults: build $(VENV)/.group-dev $(OLD_TOOLLATCH)
	OLD_TOOLLATCH=$(OLD_TOOLLATCH) $(BIN)/pytest tests/slow/faults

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
