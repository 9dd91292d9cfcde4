"""The gRPC contract and its generated stubs. `make stubs` writes them."""
