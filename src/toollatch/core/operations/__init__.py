"""Fork, and the requests of operators."""
