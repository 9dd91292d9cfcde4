"""The methods of OperatorService, for a sidecar and for a `Latch`. All of them block."""

import logging
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Final

from google.protobuf.message import Message

from toollatch import bounds
from toollatch.core._core import Settle, checked_text, toolset_name
from toollatch.core.operations.usage import Freeing
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument
from toollatch.operators import approvals, counts, events, search, summary
from toollatch.operators.filters import Filter
from toollatch.operators.messages import entry_message, microseconds, pause_message, use_message
from toollatch.operators.steps import Pace
from toollatch.store.base import Order
from toollatch.v1 import operator_pb2 as pb

_DEFAULT_PAGE: Final = 50
_log = logging.getLogger("toollatch")


def list_toolsets(engine: Engine, request: pb.ListToolsetsRequest) -> Message:
    return pb.ListToolsetsResponse(toolsets=engine.toolset_names())


def list_conversations(engine: Engine, request: pb.ListConversationsRequest) -> Message:
    checked_text(request.prefix, "the start of an id", bounds.MAX_NAME_BYTES)
    toolset = toolset_name(request.toolset)
    return search.list_conversations(engine, toolset, request.prefix, *_page(request))


def search_record(engine: Engine, request: pb.SearchRequest | pb.ExportRequest) -> Message:
    exports, wanted = isinstance(request, pb.ExportRequest), Filter(request.filter)
    order = Order.OPEN if wanted.doubtful_only or wanted.pending else Order.LATEST
    order, (size, token) = Order.ID if exports else order, _page(request)
    toolset = toolset_name(request.toolset)
    results = search.SearchPage(engine, toolset, wanted, order, token, order != Order.LATEST)
    results.fill(size, Pace())
    return (pb.ExportResponse if exports else pb.SearchResponse)(
        entries=map(entry_message, results.found),
        next_page_token=results.next_token,
        damaged=[pb.Damage(id=id, message=why) for id, why in results.damaged.items()],
    )


def settle(engine: Engine, request: pb.SettleRequest) -> Message:
    _check_signature(request)
    given = {field.name: value for field, value in request.ListFields()}
    report = {name: given[name] for name in ("result", "arguments", "context") if name in given}
    run = request.toolset, request.conversation, request.run
    recorded = engine.execute(Settle(*run, request.outcome, request.by, request.note, **report))
    return pb.SettleResponse(warnings=recorded.warnings)


def usage(engine: Engine, request: pb.UsageRequest) -> Message:
    toolset = toolset_name(request.toolset)
    uses, token = counts.usage(engine, toolset, request.count, *_page(request), request.with_freed)
    anonymous = not request.count.per and any(use.limit.shared and use.limit.per for use in uses)
    unmeasured = any(use.limit.shared and use.limit.fixed_max is None for use in uses)
    latest = summary.latest_runs(engine, toolset) if anonymous or unmeasured else {}
    return pb.UsageResponse(
        counts=[use_message(use, latest.get(use.id)) for use in uses], next_page_token=token
    )


def free(engine: Engine, request: pb.FreeRequest) -> Message:
    _check_signature(request)
    freeing = Freeing(
        request.by,
        request.note,
        _amount(request.seen, "the amount that was seen"),
        microseconds(request.not_freed_since) if request.HasField("not_freed_since") else None,
        _amount(request.adjust, "the adjustment"),
    )
    freed = counts.free(engine, toolset_name(request.toolset), request.count, freeing)
    return pb.FreeResponse(freed=use_message(freed))


def decide(engine: Engine, request: pb.DecideRequest) -> Message:
    _check_signature(request, needs_note=not request.approved)
    toolset = toolset_name(request.toolset)
    engine.decide(toolset, request.approval, request.approved, request.by, request.note)
    return pb.DecideResponse()


def pause(engine: Engine, request: pb.PauseRequest) -> Message:
    _check_signature(request)
    toolset = toolset_name(request.toolset)
    engine.pause(toolset, request.name, request.by, request.note)
    _log.warning("%r paused %r in %r: %r", request.by, request.name, toolset, request.note)
    return pb.PauseResponse()


def resume(engine: Engine, request: pb.ResumeRequest) -> Message:
    engine.resume(toolset := toolset_name(request.toolset), request.name)
    _log.warning("%r resumed %r in %r", request.by, request.name, toolset)
    return pb.ResumeResponse(paused=map(pause_message, engine.pauses(toolset)))


def _page(request: Any) -> tuple[int, str]:
    if request.page_size < 0:
        raise InvalidArgument("the page size is negative: give 1 to 1,000, or leave it out")
    return min(request.page_size or _DEFAULT_PAGE, bounds.MAX_HISTORY_PAGE), request.page_token


def _amount(text: str, what: str) -> Decimal | None:
    if not re.fullmatch(r"([-+]?[0-9]{1,400}(\.[0-9]{1,400})?)?", text):
        raise InvalidArgument(f"{what} is not a decimal number, such as 12.5")
    return Decimal(text) if text else None


def _check_signature(request: Any, needs_note: bool = True) -> None:
    if needs_note and not request.note.strip():
        raise InvalidArgument("the note is empty: say why, for the record")
    if request.by.isspace():
        raise InvalidArgument("the name is only spaces: say who you are, for the record")
    checked_text(request.by, "a person's name", bounds.MAX_NAME_BYTES)
    checked_text(request.note, "a note", bounds.MAX_NOTE_BYTES)


METHODS: Final[dict[str, Callable[[Engine, Any], Message]]] = {
    "ListToolsets": list_toolsets,
    "Summarize": summary.summarize,
    "ListConversations": list_conversations,
    "Search": search_record,
    "Export": search_record,
    "Settle": settle,
    "Usage": usage,
    "Free": free,
    "ListApprovals": approvals.list_approvals,
    "Decide": decide,
    "Pause": pause,
    "Resume": resume,
    "Watch": events.watch,
}
