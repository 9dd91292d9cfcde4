# Real coding agents and a published MCP server, each in a folder of its own. They need Node 20.
HOSTS_DIR ?= build/hosts
HOST_PACKAGE_claude-code := @anthropic-ai/claude-code@2.1.358
HOST_PACKAGE_codex := @openai/codex@0.177.4
HOST_PACKAGE_gemini-cli := @google/gemini-cli@0.72.0
HOST_PACKAGE_filesystem := @modelcontextprotocol/server-filesystem@2026.8.31
HOSTS := claude-code codex gemini-cli filesystem

.PHONY: install-hosts test-hosts bench-hosts

install-hosts: $(HOSTS:%=$(HOSTS_DIR)/%/.installed)

test-hosts: build $(VENV)/.group-dev install-hosts
	HOSTS_DIR=$(HOSTS_DIR) $(BIN)/pytest tests/slow/hosts

bench-hosts: build $(VENV)/.group-dev $(HOSTS_DIR)/fastmcp/bin/fastmcp
	$(BIN)/python -m bench.hosts.hook
	$(BIN)/python -m bench.hosts.proxy $(HOSTS_DIR)/fastmcp/bin/python

$(HOSTS_DIR)/%/.installed: mk/hosts.mk
	mkdir -p $(@D)
	npm install --silent --prefix $(@D) --ignore-scripts --no-audit --no-fund $(HOST_PACKAGE_$*)
	touch $@

$(HOSTS_DIR)/fastmcp/bin/fastmcp:
	$(PYTHON) -m venv $(HOSTS_DIR)/fastmcp
	$(HOSTS_DIR)/fastmcp/bin/pip install --quiet fastmcp==4.2.12
