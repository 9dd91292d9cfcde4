"""The sidecar beside its peers: `python -m bench.compare --help`."""
