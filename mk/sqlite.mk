.PHONY: test-damage

# Seeded damage to small and large state files. DAMAGE_TRIES=100 tries more.
test-damage: build $(VENV)/.group-dev
	$(BIN)/pytest tests/slow/damage
