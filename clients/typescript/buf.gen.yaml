version: v2
clean: true
inputs:
  - directory: ../../proto
    paths: [../../proto/toollatch/v1/latch.proto]
plugins:
  - local: protoc-gen-ts_proto
    out: src/gen
    opt:
      - enumsAsLiterals=true
      - importSuffix=.js
      - outputJsonMethods=false
      - outputServices=false
      - removeEnumPrefix=true
      - stringEnums=true
