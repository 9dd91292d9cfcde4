"""Tells an LLM agent which tools it may call now.

`Latch` does so in your process; `Client` and `AsyncClient` ask a sidecar. All have one interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from toollatch.api.conversation import AsyncConversation, Conversation
from toollatch.api.guard import AsyncGuard, Guard, Refused
from toollatch.api.interface import Registration
from toollatch.api.latch import Latch
from toollatch.client.tls import TLS
from toollatch.core.answers import Recorded, Run, Verdict
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.listing import Listing
from toollatch.core.requests import Admit, Query, Record
from toollatch.errors import (
    DataLoss,
    FailedPrecondition,
    Internal,
    InvalidArgument,
    LatchError,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from toollatch.rules import Rules

if TYPE_CHECKING:
    from toollatch.client.aio import AsyncClient
    from toollatch.client.blocking import Client
    from toollatch.manifest import ManifestError
else:
    # These bring in grpc or the manifest reader, so they load when they are first named.
    _LAZY = {
        "AsyncClient": "toollatch.client.aio",
        "Client": "toollatch.client.blocking",
        "ManifestError": "toollatch.manifest",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)


__all__ = [
    "TLS",
    "Admit",
    "AsyncClient",
    "AsyncConversation",
    "AsyncGuard",
    "Call",
    "Client",
    "Conversation",
    "DataLoss",
    "FailedPrecondition",
    "Guard",
    "Internal",
    "InvalidArgument",
    "Latch",
    "LatchError",
    "Listing",
    "ManifestError",
    "NotFound",
    "Outcome",
    "PermissionDenied",
    "Query",
    "Reason",
    "Record",
    "Recorded",
    "Refused",
    "Registration",
    "ResourceExhausted",
    "Rules",
    "Run",
    "Unauthenticated",
    "Unavailable",
    "Verdict",
]
