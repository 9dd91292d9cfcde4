"""Which conversation a request belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass

from mcp.types import JSONRPCRequest

from toollatch.api.conversation import AsyncConversation
from toollatch.errors import InvalidArgument
from toollatch.integrations.adapter import AdapterContext
from toollatch_sidecar.hosts.mcp.messages import object_at


@dataclass(frozen=True)
class Conversations:
    """Exactly one of `id`, `meta_key` and `header` is set."""

    latch: AdapterContext
    id: str | None = None
    meta_key: str | None = None
    header: str | None = None

    @property
    def hides_tools(self) -> bool:
        """With a `_meta` key, one list serves all of a connection's conversations."""
        return self.latch.hide and not self.meta_key

    def of(self, request: JSONRPCRequest, headers: Mapping[str, str]) -> AsyncConversation:
        id: object = self.id
        if self.meta_key:
            id = object_at(request.params, "_meta").get(self.meta_key)
        elif self.header:
            id = headers.get(self.header)
        if not (isinstance(id, str) and id.strip()):
            place = f"_meta key {self.meta_key}" if self.meta_key else f"header {self.header}"
            raise InvalidArgument(f"the request names no conversation in its {place}")
        return self.latch.async_chat(id)
