"""One text key for each conversation. Part of every store's format."""


def conversation_key(toolset: str, conversation: str) -> str:
    """The length keeps ("a:b", "c") apart from ("a", "b:c")."""
    return f"{len(toolset)}:{toolset}:{conversation}"


def split_key(key: str) -> tuple[str, str]:
    length, _, names = key.partition(":")
    return names[: int(length)], names[int(length) + 1 :]
