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


def printable(text: str) -> str:
    """The text on one line, with control and direction-changing characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
