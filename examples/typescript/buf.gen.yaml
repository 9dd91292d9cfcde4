version: v2
clean: true
inputs:
  - directory: ../../proto
plugins:
  - local: protoc-gen-ts_proto
    out: src/gen
    opt: [outputServices=grpc-js, esModuleInterop=true, importSuffix=.js]
