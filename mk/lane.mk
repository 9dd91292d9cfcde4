FUZZ_SECONDS ?= 600
FUZZ_DIR ?= build/fuzz
LEAK_CALLS ?= 1000000

# The pointer-overflow check is off because it reports NULL + 0, which an empty array makes.
SANITIZE := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow \
	-fno-sanitize-recover=undefined
FUZZ_FLAGS := -fno-omit-frame-pointer -DCYTHON_USE_FREELISTS=0
# atheris has one library that holds libFuzzer and the sanitizers' run-time support.
FUZZ_RUNTIME = $$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so
# Python frees little at exit, so leaks are left to test-leaks.
SANITIZED = LD_PRELOAD=$(FUZZ_RUNTIME) ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
	PYTHONPATH=$(abspath $(FUZZ_DIR))/lib

.PHONY: fuzz fuzz-build fuzz-framing fuzz-replies fuzz-arguments test-leaks test-sanitized

fuzz: fuzz-framing fuzz-replies fuzz-arguments ## Fuzz under sanitizers, for FUZZ_SECONDS each

# The core's tests, then a short round of each fuzzer.
test-sanitized: fuzz-build
	$(SANITIZED) $(BIN)/pytest --numprocesses=2 --dist=worksteal \
		tests/contract/engine tests/contract/model -k 'not redis and not postgres and not sidecar'
	$(MAKE) fuzz FUZZ_SECONDS=10

fuzz-build: $(VENV)/.group-dev $(VENV)/.group-fuzz
	DEBUG_BUILD=1 CC=clang LDSHARED='clang -shared' CFLAGS='$(SANITIZE) $(FUZZ_FLAGS)' \
		$(BIN)/python setup.py --quiet build --build-lib $(FUZZ_DIR)/lib --build-temp $(FUZZ_DIR)/temp

fuzz-framing fuzz-replies fuzz-arguments: fuzz-%: fuzz-build
	$(SANITIZED) $(BIN)/python -m tests.slow.fuzz.$* $(FUZZ_DIR)/corpus/$* \
		-max_total_time=$(FUZZ_SECONDS) -max_len=8192 -len_control=10 -timeout=30 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_DIR)/$*-

test-leaks: build $(VENV)/.group-dev
	LEAK_CALLS=$(LEAK_CALLS) $(BIN)/pytest --timeout=1800 tests/system/lane -k test_nothing_leaks
