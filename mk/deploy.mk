.PHONY: test-deploy

# The Kubernetes schemas are large, so `make test` does not install them.
test-deploy: build $(VENV)/.group-dev $(VENV)/.group-deploy
	$(BIN)/pytest tests/system/server/test_deploy.py
