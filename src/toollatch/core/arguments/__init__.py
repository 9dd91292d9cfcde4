"""A call, its fingerprints, and the keys that a rule compares."""
