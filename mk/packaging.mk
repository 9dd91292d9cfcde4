FLOORS := build/floors

.PHONY: wheel test-floors test-package

# The lowest versions that pyproject.toml allows, put in front of the venv's own. They have wheels
# for Python 3.11 and 3.12.
test-floors: build $(VENV)/.group-dev $(FLOORS)/.installed
	PYTHONPATH=$(abspath $(FLOORS)) $(BIN)/pytest $(PARALLEL) \
		tests/contract/api tests/contract/service tests/contract/stores/test_contract.py \
		tests/unit/manifest tests/system/cli tests/system/server/test_observing.py \
		tests/system/server/test_http*.py

$(FLOORS)/.installed: pyproject.toml tests/slow/packaging/floors.py | $(VENV)/.installed
	rm -rf $(FLOORS)
	$(BIN)/pip install --quiet --target $(FLOORS) $$($(BIN)/python tests/slow/packaging/floors.py)
	touch $@

# Linking libnghttp2 is what makes auditwheel copy it in. The wheel is built from an sdist, so
# nothing left over in this checkout gets into it.
wheel: $(VENV)/.group-package ## Build a Linux wheel with libnghttp2 in it, in dist/
	rm -rf build/package
	LDFLAGS='-Wl,--no-as-needed -l:libnghttp2.so.14 -Wl,--as-needed' \
		$(BIN)/python -m build --quiet --outdir build/package
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/package/*.whl

# Installs the last commit in each way that a user might.
test-package: $(VENV)/.group-dev $(VENV)/.group-package
	$(BIN)/pytest tests/slow/packaging/installs.py
