"""The interface of `Latch`, over gRPC."""
