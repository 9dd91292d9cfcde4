"""Which conversation a request belongs to."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from mcp.types import JSONRPCRequest

from toollatch.api.conversation import AsyncConversation
from toollatch.errors import FailedPrecondition, InvalidArgument
from toollatch.integrations.recent import Recent
from toollatch_sidecar.hosts.mcp.messages import object_at

_CODEX_TURN: Final = "x-codex-turn-metadata"


@dataclass(frozen=True)
class Conversations:
    """Exactly one of `id`, `meta_key` and `header` is set."""

    open: Callable[[str], AsyncConversation]
    id: str | None = None
    meta_key: str | None = None
    header: str | None = None
    hide: bool = True
    _forked: Recent[bool] = field(default_factory=lambda: Recent(10_000))

    @property
    def hides_tools(self) -> bool:
        """With a `_meta` key, one list serves all of a connection's conversations."""
        return self.hide and not self.meta_key

    def of(self, request: JSONRPCRequest, headers: Mapping[str, str]) -> AsyncConversation:
        id: object = self.id
        if self.meta_key:
            meta = object_at(request.params, "_meta")
            id = meta.get(self.meta_key)
            if self.meta_key == "threadId" and _CODEX_TURN in meta:
                id = meta.get("sessionId", id)  # a sub-agent has its own thread id
        elif self.header:
            id = headers.get(self.header)
        if not (isinstance(id, str) and id.strip()):
            place = f"_meta key {self.meta_key}" if self.meta_key else f"header {self.header}"
            raise InvalidArgument(f"the request names no conversation in its {place}")
        return self.open(id)

    async def follow_fork(self, request: JSONRPCRequest, chat: AsyncConversation) -> None:
        """A forked session of Codex keeps what its model has seen, so it keeps the history too."""
        turn = object_at(object_at(request.params, "_meta"), _CODEX_TURN)
        parent = turn.get("forked_from_thread_id")
        is_session = chat.id == turn.get("session_id") == turn.get("thread_id")
        if is_session and isinstance(parent, str) and not self._forked.get(chat.id):
            with suppress(FailedPrecondition):  # it has been forked already
                await self.open(parent).fork(chat.id)
            self._forked.add(chat.id, True)
