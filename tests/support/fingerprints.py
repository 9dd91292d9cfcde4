"""What a `Fingerprinter` has found."""

ARGUMENT_BYTES = 24  # the hash of a name, and the digest of a value


def found_by(reader):
    """The fingerprints of the last text that it read."""
    items = bytes(reader.items)
    return frozenset(items[at : at + ARGUMENT_BYTES] for at in range(0, len(items), ARGUMENT_BYTES))
