MODEL_STEPS ?= 1000000
MODEL_SEED ?= 0

.PHONY: test-model-long

test-model-long: build $(VENV)/.group-dev
	$(BIN)/python -m tests.contract.model.driver $(MODEL_STEPS) $(MODEL_SEED)
