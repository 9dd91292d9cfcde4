.PHONY: test-damage

# Seeded damage to small and large state files. DAMAGE_TRIES=100 tries more.
test-damage: build $(VENV)/.group-dev
	$(BIN)/pytest tests/slow/damage

# Each takes options: make bench-scans OPTIONS='--conversations 100000'
.PHONY: bench-step bench-scans
bench-step bench-scans: bench-%: build $(VENV)/.group-dev
	$(BIN)/python -m bench.scale.$* $(OPTIONS)
