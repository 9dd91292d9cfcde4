"""What a program does as an operator, on a `Latch` or a `Client`, through `OperatorService`."""

import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Self

from msgspec import UNSET, Struct

from toollatch.api.interface import HasToolset, JsonObject
from toollatch.core._core import Record
from toollatch.core.kinds import Outcome

_log = logging.getLogger("toollatch")


class Doubt(Struct, frozen=True):
    """A run that may or may not have had its effect."""

    conversation: str
    run: str
    tool: str
    key: str
    started: datetime
    shown: dict[str, Any]


class Approval(Struct, frozen=True):
    """A call that waits for an operator."""

    id: str
    conversation: str
    tool: str
    rule: str
    arguments: dict[str, Any]
    made: datetime
    lapses: datetime


class Operator(HasToolset):
    def operate(self, method: str, toolset: str | None = None, **fields: Any) -> Any:
        """Calls a method of `OperatorService` with its request's fields, and gives its reply."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def doubts(self, toolset: str | None = None) -> list[Doubt]:
        """Every run in doubt, the conversation that has waited longest first."""
        pages = self._pages("Search", toolset, filter={"outcome": Outcome.UNKNOWN})
        return [doubt for page in pages for doubt in _doubts(page)]

    def settle(
        self,
        conversation: str,
        run: str,
        outcome: Outcome,
        *,
        note: str,
        by: str = "",
        result: object = UNSET,
        arguments: JsonObject = None,
        context: JsonObject = None,
        toolset: str | None = None,
    ) -> list[str]:
        """Says how a doubtful run really ended. `keep` and `actual` read the three values."""
        text = Record(self.toolset, conversation, run, outcome, "", context, result, arguments)
        fields = {"conversation": conversation, "run": run, "outcome": outcome, "by": by}
        values = {"arguments": text.arguments or None, "context": text.context or None}
        reply = self.operate("Settle", toolset, **fields, note=note, result=text.result, **values)
        return list(reply.warnings)

    def usage(
        self, limit: str, *per: object, conversation: str = "", toolset: str | None = None
    ) -> Decimal:
        """What is used of one count of TOOL.LIMIT. Give a value for each of its `per`."""
        reply = self.operate("Usage", toolset, count=_count(limit, per, conversation))
        return Decimal(reply.counts[0].used)

    def adjust(
        self,
        limit: str,
        *per: object,
        amount: float | Decimal | str,
        note: str,
        by: str = "",
        conversation: str = "",
        toolset: str | None = None,
    ) -> None:
        """Adds to a count. An amount below zero comes off runs that succeeded, oldest first."""
        count, change = _count(limit, per, conversation), _decimal(amount)
        self.operate("Free", toolset, count=count, adjust=change, by=by, note=note)

    def approvals(self, toolset: str | None = None) -> list[Approval]:
        """Every call that waits for an operator, the first to lapse first."""
        pages = self._pages("ListApprovals", toolset)
        return [call for page in pages for call in waiting_calls(page)]

    def approve(self, id: str, *, note: str = "", by: str = "", toolset: str | None = None) -> None:
        """Lets that call run once, if it still passes the other rules when it is made again."""
        self.operate("Decide", toolset, approval=id, approved=True, by=by, note=note)

    def deny(self, id: str, *, note: str, by: str = "", toolset: str | None = None) -> None:
        """Refuses that call. The model is told the note."""
        self.operate("Decide", toolset, approval=id, approved=False, by=by, note=note)

    def pause(self, name: str, *, note: str, by: str = "", toolset: str | None = None) -> None:
        """Stops a tool, a group or, with "*", every tool, wherever the store is shared."""
        self.operate("Pause", toolset, name=name, by=by, note=note)

    def resume(self, name: str, *, by: str = "", toolset: str | None = None) -> None:
        """Ends the pause of that name."""
        self.operate("Resume", toolset, name=name, by=by)

    def _pages(self, method: str, toolset: str | None, **fields: Any) -> Iterator[Any]:
        yield (page := self.operate(method, toolset, **fields))
        while token := page.next_page_token:
            yield (page := self.operate(method, toolset, page_token=token, **fields))


def operator_request(method: str, toolset: str, fields: dict[str, Any]) -> Any:
    from toollatch.v1 import operator_pb2  # slow, and most programs are no operators

    named = {} if method == "ListToolsets" else {"toolset": toolset}
    return getattr(operator_pb2, f"{method}Request")(**named, **fields)


def _doubts(page: Any) -> Iterator[Doubt]:
    for damage in page.damaged:
        _log.warning("runs in doubt in %r cannot be listed: %s", damage.id, damage.message)
    for entry in page.entries:
        run, started = entry.run, entry.time.ToDatetime(UTC)
        yield Doubt(entry.conversation, run.id, run.tool, run.key, started, shown_values(run.shown))


def waiting_calls(page: Any) -> Iterator[Approval]:
    for one in page.approvals:
        # The names have JSON's escapes too, for whoever reads them.
        arguments = {json.loads(f'"{each.name}"'): json.loads(each.value) for each in one.arguments}
        times = one.made.ToDatetime(UTC), one.lapses.ToDatetime(UTC)
        yield Approval(one.id, one.conversation, one.tool, one.rule, arguments, *times)


def shown_values(shown: Any) -> dict[str, Any]:
    return {argument.name: json.loads(argument.value) for argument in shown}


def _decimal(amount: object) -> str:
    """With no exponent. The other end refuses what is no number."""
    return format(Decimal(str(amount)), "f") if isinstance(amount, float | Decimal) else str(amount)


def _count(limit: str, per: tuple[object, ...], conversation: str) -> dict[str, Any]:
    values = [value if isinstance(value, str) else json.dumps(value) for value in per]
    return {"limit": limit, "per": values, "conversation": conversation}
