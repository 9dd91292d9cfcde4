# The packages and examples in other languages. They need Node.js 20, Go with cgo, buf and Maven.

.PHONY: test-polyglot test-typescript test-go client-typescript bench-langchain-js
.PHONY: example-go example-typescript example-java

with_sidecar = PATH="$(abspath $(BIN)):$$PATH"

test-polyglot: example-go example-typescript example-java $(VENV)/.group-dev
test-polyglot: test-typescript test-go ## Test the TypeScript, Go and Java clients
	$(BIN)/pytest tests/slow/polyglot

client-typescript: clients/typescript/node_modules
	cd clients/typescript && npm run --silent build

test-typescript: build client-typescript
	cd clients/typescript && npm run --silent lint && $(with_sidecar) npm test --silent

bench-langchain-js: build client-typescript
	cd clients/typescript && $(with_sidecar) node dist/bench/langchain.js

test-go: build
	cd clients/go && sh generate.sh ../../build/go-stubs
	diff -ru clients/go/v1 build/go-stubs/v1 || \
		{ echo 'The Go stubs are out of date: run go generate in clients/go.'; exit 1; }
	! gofmt -l clients/go examples/go | grep .
	cd clients/go && go vet ./... && $(with_sidecar) go test -race -count=1 ./...

example-go:
	cd examples/go && go vet ./... && go build -o bin/ ./...

example-typescript: client-typescript examples/typescript/node_modules
	cd examples/typescript && npm run --silent build

example-java:
	cd examples/java && mvn --batch-mode --quiet test-compile

%/node_modules: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@
