"""The rules, in Cython. No I/O, no asyncio, no gRPC; time is an argument."""
