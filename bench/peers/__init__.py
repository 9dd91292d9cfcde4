"""What the sidecar is measured against."""
