"""The fast lane: unary gRPC as an asyncio protocol over libnghttp2."""
