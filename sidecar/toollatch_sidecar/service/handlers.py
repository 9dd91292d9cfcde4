"""What a listener serves: a table of method path -> bytes in, bytes out."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Final, TypeAlias

# Gives the reply at once if it can, and a future otherwise. Either way an error is a `LatchError`
# whose text fits a trailer. Cancelling the future never cancels the work.
Handler: TypeAlias = Callable[[bytes], "bytes | asyncio.Future[bytes]"]
Methods: TypeAlias = Mapping[str, Handler]

# Told of requests that are about to be handled, so that it can prefetch what they will need.
Prefetch: TypeAlias = Callable[[list[bytes]], None]

# Given the `authorization` header (empty if there is none), raises `Unauthenticated` or returns.
Authenticator: TypeAlias = Callable[[bytes], None]

SERVICE: Final = "toollatch.v1.LatchService"
HEALTH_CHECK: Final = "/grpc.health.v1.Health/Check"  # the one method that needs no token
