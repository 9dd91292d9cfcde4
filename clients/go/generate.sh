# Writes the stubs to v1/, in this folder or in the one that is named. The two plugins are tools of
# this module, pinned in go.mod.
set -e
out=${1:-.}
mkdir -p "$out"
buf generate ../../proto --path ../../proto/toollatch/v1/latch.proto --output "$out" --template '
version: v2
plugins:
  - {local: [go, tool, protoc-gen-go], out: ., opt: module=toollatch}
  - {local: [go, tool, protoc-gen-go-grpc], out: ., opt: module=toollatch}
'
