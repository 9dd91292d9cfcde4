"""Users' text inside our own messages."""


def quoted(name: str) -> str:
    """In quotes, with control characters escaped."""
    return repr(name if len(name) <= 128 else name[:128] + "...")


def clipped(text: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8."""
    encoded = text.encode(errors="backslashreplace")
    if len(encoded) > limit:
        encoded = encoded[: limit - 3] + b"..."
    return encoded.decode(errors="ignore")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
