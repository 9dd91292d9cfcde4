# Writes the stubs to gen/. The two plugins are tools of this module, pinned in go.mod.
set -e
package=Mtoollatch/v1/latch.proto=example.com/agent/gen/toollatch/v1
protoc --proto_path=../../proto toollatch/v1/latch.proto \
	--plugin=protoc-gen-go="$(go tool -n protoc-gen-go)" \
	--plugin=protoc-gen-go-grpc="$(go tool -n protoc-gen-go-grpc)" \
	--go_out=. --go_opt=module=example.com/agent,$package \
	--go-grpc_out=. --go-grpc_opt=module=example.com/agent,$package
