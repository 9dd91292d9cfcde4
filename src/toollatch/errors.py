"""Errors, each with the gRPC status code that carries it. A refusal is a verdict, not an error."""


class LatchError(Exception):
    """A request was not answered. It is never a yes."""

    code = 2


class InvalidArgument(LatchError, ValueError):
    """The request is malformed or over a limit. Nothing changed."""

    code = 3


class DeadlineExceeded(LatchError):
    code = 4


class NotFound(LatchError, LookupError):
    """There is no such toolset, run or tool. Nothing changed."""

    code = 5


class PermissionDenied(LatchError):
    """The token is an agent's, and the request is an operator's. Nothing changed."""

    code = 7


class ResourceExhausted(LatchError):
    """There is no room for the request now. Nothing changed."""

    code = 8


class FailedPrecondition(LatchError):
    """The request contradicts what is already so. Nothing changed."""

    code = 9


class Unimplemented(LatchError):
    code = 12


class Internal(LatchError):
    """A fault in toollatch itself."""

    code = 13


class Unavailable(LatchError):
    """The sidecar or its store did not answer. A write may have happened."""

    code = 14


class DataLoss(LatchError):
    """What the store holds is damaged."""

    code = 15


class Unauthenticated(LatchError):
    """The bearer token is missing or wrong."""

    code = 16


class CallFailed(Exception):
    """One attempt at a call got no reply. A client tries again, or raises one of those above."""

    def __init__(self, details: str, code: int = Unavailable.code, *, sent: bool = True) -> None:
        super().__init__(details)
        self.code = code
        self.sent = sent  # if not, the sidecar has certainly not acted on it


CANCELLED = 1  # the one gRPC status code that a client acts on, and no error has
_BY_CODE = {error.code: error for error in LatchError.__subclasses__()}


def error_of(code: int, message: str) -> LatchError:
    return _BY_CODE.get(code, LatchError)(message)
