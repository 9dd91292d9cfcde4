"""The fast lane: unary gRPC as an asyncio protocol over libnghttp2."""

from toollatch.codec._http2 import library_missing
from toollatch_sidecar.transport.lane.listener import Lane, serve_lane

__all__ = ["Lane", "library_missing", "serve_lane"]
