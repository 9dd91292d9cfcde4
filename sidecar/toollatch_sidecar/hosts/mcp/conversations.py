"""Which conversation a request belongs to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mcp.types import JSONRPCRequest

from toollatch.api.conversation import AsyncConversation
from toollatch.core.requests import Request
from toollatch.errors import InvalidArgument
from toollatch.integrations.adapter import AdapterContext, AnyLatch
from toollatch_sidecar.hosts.mcp.messages import object_at


def opener(
    latch: AnyLatch, context: str | None, *, blocking: bool = False
) -> Callable[[str], AsyncConversation]:
    """`blocking` suits a file with one client: a thread would cost as much as the commit."""

    async def execute(request: "Request[Any]") -> Any:
        return latch._execute(request)

    if blocking:
        return lambda id: AsyncConversation(execute, latch.toolset, id, context)
    return AdapterContext(latch, context=context).async_chat


@dataclass(frozen=True)
class Conversations:
    """Exactly one of `id`, `meta_key` and `header` is set."""

    open: Callable[[str], AsyncConversation]
    id: str | None = None
    meta_key: str | None = None
    header: str | None = None
    hide: bool = True

    @property
    def hides_tools(self) -> bool:
        """With a `_meta` key, one list serves all of a connection's conversations."""
        return self.hide and not self.meta_key

    def of(self, request: JSONRPCRequest, headers: Mapping[str, str]) -> AsyncConversation:
        id: object = self.id
        if self.meta_key:
            id = object_at(request.params, "_meta").get(self.meta_key)
        elif self.header:
            id = headers.get(self.header)
        if not (isinstance(id, str) and id.strip()):
            place = f"_meta key {self.meta_key}" if self.meta_key else f"header {self.header}"
            raise InvalidArgument(f"the request names no conversation in its {place}")
        return self.open(id)
