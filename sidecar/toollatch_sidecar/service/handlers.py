"""What a listener serves: a table of method path -> bytes in, bytes out."""

from collections.abc import Callable, Generator, Mapping
from typing import Any, Final, Protocol, TypeAlias

from toollatch.codec.paths import HEALTH_CHECK as HEALTH_CHECK
from toollatch.codec.paths import PROVE


class PendingReply(Protocol):
    """The part of a future that listeners use. The work goes on if a caller stops waiting."""

    def add_done_callback(self, callback: Callable[[Any], object], /) -> None: ...
    def result(self) -> bytes: ...
    def __await__(self) -> Generator[Any, None, bytes]: ...


# Gives the reply at once if it can. Now or later, an error is a `LatchError` that fits a trailer.
Handler: TypeAlias = Callable[[bytes], bytes | PendingReply]
Methods: TypeAlias = Mapping[str, Handler]

# Told of requests that are about to be handled, so that it can prefetch what they will need.
Prefetch: TypeAlias = Callable[[list[bytes]], None]

# Puts the name that goes with an operator's token in their request, whatever name it had.
Signer: TypeAlias = Callable[[bytes], bytes]

# Given the `authorization` header (empty if there is none) and the method's path, it returns, or
# raises `Unauthenticated` or `PermissionDenied`.
Authenticator: TypeAlias = Callable[[bytes, str], Signer | None]

SERVICE: Final = "toollatch.v1.LatchService"
OPERATOR_SERVICE: Final = "toollatch.v1.OperatorService"
HEALTH_WATCH: Final = "/grpc.health.v1.Health/Watch"
OPEN: Final = frozenset({HEALTH_CHECK, HEALTH_WATCH, PROVE})  # these need no token
