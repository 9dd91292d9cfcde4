"""The client in front of the proxy."""

from mcp.shared.message import ServerMessageMetadata
from mcp.types import (
    CLIENT_CAPABILITIES_META_KEY,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    RequestId,
)

from toollatch_sidecar.hosts.mcp.messages import Json, is_stateless, object_at
from toollatch_sidecar.hosts.mcp.peer import Peer, Streams


class Downstream(Peer):
    def __init__(self, streams: Streams) -> None:
        super().__init__(streams)
        self.capabilities: Json = {}  # from `initialize`, where there is one
        self.open_requests: dict[RequestId, JSONRPCRequest] = {}

    def shows_forms(self, request: JSONRPCRequest) -> bool:
        capabilities = self.capabilities
        if is_stateless(request):
            meta = object_at(request.params, "_meta")
            capabilities = object_at(meta, CLIENT_CAPABILITIES_META_KEY)
        modes = capabilities.get("elicitation")
        return isinstance(modes, dict) and ("form" in modes or "url" not in modes)

    def _metadata(self, message: JSONRPCMessage) -> ServerMessageMetadata | None:
        """Picks a response stream for a message, since a client need not open one for the rest."""
        if not isinstance(message, JSONRPCRequest | JSONRPCNotification):
            return None
        token = (message.params or {}).get("progressToken")
        for id, request in reversed(self.open_requests.items()):
            if token is None or token == object_at(request.params, "_meta").get("progressToken"):
                return ServerMessageMetadata(related_request_id=id)
        return None
