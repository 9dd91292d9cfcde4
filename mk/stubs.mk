# Generated stubs set the lowest grpcio and protobuf that users can have, so an old generator makes
# them, from a venv of its own. It has wheels for Python 3.11 and 3.12.
STUB_VENV ?= $(VENV)-stubs
PROTOS := latch operator
STUB_FILES := $(foreach name,$(PROTOS),$(name)_pb2.py $(name)_pb2.pyi $(name)_pb2_grpc.py)
generate_stubs = $(STUB_VENV)/bin/python -m grpc_tools.protoc --proto_path=proto \
	--python_out=$(1) --pyi_out=$(1) --grpc_python_out=$(1) $(PROTOS:%=toollatch/v1/%.proto)

.PHONY: stubs check-stubs lint-proto

stubs: $(STUB_VENV)/.installed
	$(call generate_stubs,src)

check-stubs: $(STUB_VENV)/.installed
	mkdir -p build/stubs
	$(call generate_stubs,build/stubs)
	for file in $(STUB_FILES); do \
		diff -u src/toollatch/v1/$$file build/stubs/toollatch/v1/$$file || \
		{ echo 'The stubs are out of date: run make stubs.'; exit 1; }; \
	done

lint-proto:
	buf lint proto
	buf format --diff --exit-code proto

$(STUB_VENV)/.installed:
	$(PYTHON) -m venv $(STUB_VENV)
	$(STUB_VENV)/bin/pip install --quiet grpcio-tools==1.62.3
	touch $@
