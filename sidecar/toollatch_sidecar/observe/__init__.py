"""What the sidecar writes out: its logs, and the text of events."""
