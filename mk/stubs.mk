# Generated stubs set the lowest grpcio and protobuf that users can have, so an old generator makes
# them, from a venv of its own. It has wheels for Python 3.11 and 3.12.
STUB_VENV ?= $(VENV)-stubs
CONTRACT := toollatch/v1/latch toollatch/v1/operator
STUB_FILES := $(foreach name,$(CONTRACT),$(name)_pb2.py $(name)_pb2.pyi $(name)_pb2_grpc.py) \
	toollatch/values/cel_pb2.py toollatch/values/cel_pb2.pyi
protoc = $(STUB_VENV)/bin/python -m grpc_tools.protoc --python_out=$(1) --pyi_out=$(1)
generate_stubs = $(protoc) --proto_path=proto --grpc_python_out=$(1) $(CONTRACT:%=%.proto) && \
	$(protoc) --proto_path=src toollatch/values/cel.proto

.PHONY: stubs check-stubs lint-proto

stubs: $(STUB_VENV)/.installed
	$(call generate_stubs,src)

check-stubs: $(STUB_VENV)/.installed
	mkdir -p build/stubs
	$(call generate_stubs,build/stubs)
	for file in $(STUB_FILES); do \
		diff -u src/$$file build/stubs/$$file || \
		{ echo 'The stubs are out of date: run make stubs.'; exit 1; }; \
	done

lint-proto:
	buf lint proto
	buf format --diff --exit-code proto

$(STUB_VENV)/.installed:
	$(PYTHON) -m venv $(STUB_VENV)
	$(STUB_VENV)/bin/pip install --quiet grpcio-tools==1.62.3
	touch $@
