"""Tells an LLM agent which tools it may call now.

`Latch` does so in your process; `Client` and `AsyncClient` ask a sidecar. All have one interface.
"""

TYPE_CHECKING = False  # `typing` alone takes longer to import than a hook may
if TYPE_CHECKING:
    from toollatch.api.conversation import AsyncConversation, Conversation
    from toollatch.api.guard import AsyncGuard, Guard, Refused
    from toollatch.api.interface import Registration
    from toollatch.api.latch import Latch
    from toollatch.client.aio import AsyncClient
    from toollatch.client.blocking import Client
    from toollatch.client.tls import TLS
    from toollatch.core._core import Admit, Call, Listing, Query, Record
    from toollatch.core.answers import Recorded, Run, Verdict
    from toollatch.core.kinds import Outcome, Reason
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
    from toollatch.manifest import ManifestError
    from toollatch.rules import Rules
else:
    # Each name loads when it is first used, so that a short program pays only for what it needs.
    _MODULES = {
        "api.conversation": "AsyncConversation Conversation",
        "api.guard": "AsyncGuard Guard Refused",
        "api.interface": "Registration",
        "api.latch": "Latch",
        "client.aio": "AsyncClient",
        "client.blocking": "Client",
        "client.tls": "TLS",
        "core._core": "Admit Call Listing Query Record",
        "core.answers": "Recorded Run Verdict",
        "core.kinds": "Outcome Reason",
        "manifest": "ManifestError",
        "rules": "Rules",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = (module for module, names in _MODULES.items() if name in names.split())
        module = __import__(f"{__name__}.{next(homes, 'errors')}", fromlist=[name])
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return sorted({*globals(), *__all__})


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
