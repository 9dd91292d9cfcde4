"""How either transport says that one attempt at a call got no reply."""

from toollatch.errors import Unavailable

CANCELLED = 1  # the one gRPC status code that a client acts on, and no error has


class CallFailed(Exception):
    def __init__(self, details: str, code: int = Unavailable.code, *, sent: bool = True) -> None:
        super().__init__(details)
        self.code = code
        self.sent = sent  # if not, the sidecar has certainly not acted on it
