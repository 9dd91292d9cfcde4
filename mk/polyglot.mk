# The examples in other languages. docs/grpc.md says what each needs.

.PHONY: test-polyglot example-go example-typescript example-java

test-polyglot: build $(VENV)/.group-dev example-go example-typescript example-java
	$(BIN)/pytest tests/slow/polyglot

example-go:
	cd examples/go && go generate && go vet ./... && go build -o bin/ ./...

example-typescript: examples/typescript/node_modules
	cd examples/typescript && npm run --silent build

example-java:
	cd examples/java && mvn --batch-mode --quiet test-compile

examples/typescript/node_modules: examples/typescript/package-lock.json
	cd examples/typescript && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
