.PHONY: demo test-console bench-operators bench-doubts

demo: build ## Open the console on a scripted shop
	$(BIN)/python -m examples.demo

# Needs chromium and npm on PATH.
test-console: build $(VENV)/.group-dev $(VENV)/.group-console sidecar/node_modules/.package-lock.json
	npm --prefix sidecar run check
	$(BIN)/pytest tests/slow/console

sidecar/node_modules/.package-lock.json: sidecar/package-lock.json
	npm --prefix sidecar ci

# It takes options: make bench-operators OPTIONS='--store memory'
bench-operators: build $(VENV)/.group-dev
	$(BIN)/python -m bench.scale.operators $(OPTIONS)

bench-doubts: build $(VENV)/.group-dev
	$(BIN)/python -m bench.scale.doubts $(OPTIONS)
