"""One text key for each conversation. Part of the format of the stores on a server."""


def conversation_key(toolset: str, conversation: str) -> str:
    """The length keeps ("a:b", "c") apart from ("a", "b:c")."""
    return f"{len(toolset)}:{toolset}:{conversation}"


def split_key(key: str) -> tuple[str, str]:
    length, _, names = key.partition(":")
    return names[: int(length)], names[int(length) + 1 :]
