"""What a listener serves: a table of method path -> bytes in, bytes out."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Final, TypeAlias

from toollatch.codec.paths import HEALTH_CHECK, PROVE

# Gives the reply at once if it can. Now or later, an error is a `LatchError` that fits a trailer.
# A later reply has a future's `add_done_callback` and `result`, and its work cannot be cancelled.
Handler: TypeAlias = Callable[[bytes], bytes | Awaitable[bytes]]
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
