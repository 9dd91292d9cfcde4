"""Text for a terminal or a log."""


def printable(text: str) -> str:
    """The text on one line, with control and direction-changing characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
