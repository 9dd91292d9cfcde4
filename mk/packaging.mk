FLOORS := build/floors

.PHONY: test-floors test-package

# The lowest versions that pyproject.toml allows, put in front of the venv's own. They have wheels
# for Python 3.11 and 3.12.
test-floors: build $(VENV)/.group-dev $(FLOORS)/.installed
	PYTHONPATH=$(abspath $(FLOORS)) $(BIN)/pytest \
		tests/contract/api tests/contract/service tests/contract/stores/test_contract.py \
		tests/unit/manifest tests/system/cli tests/system/server/test_observing.py \
		tests/system/server/test_http*.py

$(FLOORS)/.installed: pyproject.toml tests/slow/packaging/floors.py | $(VENV)/.installed
	rm -rf $(FLOORS)
	$(BIN)/pip install --quiet --target $(FLOORS) $$($(BIN)/python tests/slow/packaging/floors.py)
	touch $@

# Installs the last commit in each way that a user might. It compiles everything three times.
test-package: $(VENV)/.group-dev $(VENV)/.group-package
	$(BIN)/pytest tests/slow/packaging/installs.py
