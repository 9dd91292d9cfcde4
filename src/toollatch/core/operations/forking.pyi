from toollatch.core.requests import Request

class Copy(Request[Request[None]]):
    def __init__(self, toolset: str, conversation: str, new_conversation: str) -> None: ...
