"""A load generator for the sidecar: `python -m bench.load --help`."""
