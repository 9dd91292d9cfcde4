"""Benchmarks of the stores on a server."""
