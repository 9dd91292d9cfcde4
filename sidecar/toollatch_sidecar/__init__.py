"""The sidecar: two gRPC listeners over one service, and the command line."""
