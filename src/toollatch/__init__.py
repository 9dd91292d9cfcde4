"""Tells an LLM agent which tools it may call now.

`Latch` does so in your process; `Client` and `AsyncClient` ask a sidecar. All have one interface.
"""

TYPE_CHECKING = False  # `typing` alone takes longer to import than a hook may
if TYPE_CHECKING:
    from toollatch.api.conversation import AsyncConversation as AsyncConversation
    from toollatch.api.conversation import Conversation as Conversation
    from toollatch.api.guard import AsyncGuard as AsyncGuard
    from toollatch.api.guard import Guard as Guard
    from toollatch.api.guard import Refused as Refused
    from toollatch.api.guard import current_run as current_run
    from toollatch.api.interface import Registration as Registration
    from toollatch.api.latch import Latch as Latch
    from toollatch.api.operator import Approval as Approval
    from toollatch.api.operator import Doubt as Doubt
    from toollatch.client.aio import AsyncClient as AsyncClient
    from toollatch.client.blocking import Client as Client
    from toollatch.client.tls import TLS as TLS
    from toollatch.core._core import Admit as Admit
    from toollatch.core._core import Call as Call
    from toollatch.core._core import Listing as Listing
    from toollatch.core._core import Query as Query
    from toollatch.core._core import Record as Record
    from toollatch.core.answers import Recorded as Recorded
    from toollatch.core.answers import Run as Run
    from toollatch.core.answers import Verdict as Verdict
    from toollatch.core.kinds import Outcome as Outcome
    from toollatch.core.kinds import Reason as Reason
    from toollatch.errors import DataLoss as DataLoss
    from toollatch.errors import FailedPrecondition as FailedPrecondition
    from toollatch.errors import Internal as Internal
    from toollatch.errors import InvalidArgument as InvalidArgument
    from toollatch.errors import LatchError as LatchError
    from toollatch.errors import NotFound as NotFound
    from toollatch.errors import PermissionDenied as PermissionDenied
    from toollatch.errors import ResourceExhausted as ResourceExhausted
    from toollatch.errors import Unauthenticated as Unauthenticated
    from toollatch.errors import Unavailable as Unavailable
    from toollatch.manifest import ManifestError as ManifestError
    from toollatch.rules import Rules as Rules
else:
    # Each name loads when it is first used, so that a short program pays only for what it needs.
    _MODULES = {
        "api.conversation": "AsyncConversation Conversation",
        "api.guard": "AsyncGuard Guard Refused current_run",
        "api.interface": "Registration",
        "api.latch": "Latch",
        "api.operator": "Approval Doubt",
        "client.aio": "AsyncClient",
        "client.blocking": "Client",
        "client.tls": "TLS",
        "core._core": "Admit Call Listing Query Record",
        "core.answers": "Recorded Run Verdict",
        "core.kinds": "Outcome Reason",
        "errors": "DataLoss FailedPrecondition Internal InvalidArgument LatchError NotFound "
        "PermissionDenied ResourceExhausted Unauthenticated Unavailable",
        "manifest": "ManifestError",
        "rules": "Rules",
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = __import__(f"{__name__}.{_HOMES[name]}", fromlist=[name])
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return sorted({*globals(), *__all__})
