"""What the sidecar writes out: its own log, and the log of decisions."""
