"""How either transport says that one attempt at a call got no reply."""


class Status:
    """The gRPC status codes that a client itself gives, or acts on. `enum` is slow to import."""

    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    UNAUTHENTICATED = 16


class CallFailed(Exception):
    def __init__(self, details: str, code: int = Status.UNAVAILABLE, *, sent: bool = True) -> None:
        super().__init__(details)
        self.code = code
        self.sent = sent  # if not, the sidecar has certainly not acted on it
