"""The fast lane: unary gRPC as an asyncio protocol over libnghttp2."""

from toollatch_sidecar.lane.nghttp2 import library_missing

__all__ = ["library_missing"]
