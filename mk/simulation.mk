# A seed is one story. SEED=5000 plays other ones.
SEED ?= 0
simulate = $(BIN)/python -m tests.simulation --seed $(SEED)

.PHONY: test-simulation test-simulation-long

test-simulation: build $(VENV)/.group-dev ## Run the simulated bank and shop for a minute
	$(simulate) --stories 1000
	$(simulate) --stories 200 --store valkey

test-simulation-long: build $(VENV)/.group-dev
	$(simulate) --stories 20000
	$(simulate) --stories 3000 --store sqlite
	$(simulate) --stories 3000 --store valkey
	$(simulate) --stories 1000 --store postgres
	$(simulate) --stories 30 --store sqlite --processes
	$(simulate) --stories 30 --store valkey --processes
	$(simulate) --stories 30 --store postgres --processes
