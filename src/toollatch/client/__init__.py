"""The interface of `Latch`, over gRPC: natively on this machine, and otherwise through grpcio."""
