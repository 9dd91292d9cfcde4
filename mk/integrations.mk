# The agent frameworks live in a venv of their own, layered over the main one and its build.
FRAMEWORKS := .venv-integrations
EXTRAS := langchain,openai-agents,pydantic-ai
SITE := import sysconfig; print(sysconfig.get_path("purelib"))

.PHONY: test-integrations bench-adapters

test-integrations: build $(FRAMEWORKS)/.installed ## Test the adapters in their frameworks
	$(FRAMEWORKS)/bin/python -m mypy --cache-dir $(FRAMEWORKS)/mypy $$(find src/toollatch/integrations -name "*.py")
	$(FRAMEWORKS)/bin/python -m pytest tests/slow/integrations

bench-adapters: build $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/python -m bench.adapters

$(FRAMEWORKS)/.installed: $(VENV)/.group-dev $(VENV)/.group-lint
	$(BIN)/python -m venv --without-pip $(FRAMEWORKS)
	echo "import site; site.addsitedir('$$($(BIN)/python -c '$(SITE)')')" \
		> "$$($(FRAMEWORKS)/bin/python -c '$(SITE)')/main-venv.pth"
	ln -sf "$(abspath $(BIN))/toollatch" $(FRAMEWORKS)/bin/
	$(FRAMEWORKS)/bin/python -m pip install --quiet --group integrations
	$(FRAMEWORKS)/bin/python -m pip install --quiet --no-build-isolation --only-deps '.[$(EXTRAS)]'
	touch $@
