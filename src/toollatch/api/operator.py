"""What a program does as an operator, on a `Latch` or a client, through `OperatorService`."""
# The type of an answer depends on the subclass, so each signature states it and `operate` cannot.
# mypy: warn-return-any=False

import json
import logging
import operator
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from msgspec import UNSET, Struct

from toollatch.api.conversation import Awaited, apply_awaited
from toollatch.api.interface import HasToolset, JsonObject
from toollatch.core._core import Record
from toollatch.core.kinds import Outcome

# What each method gives: an answer from an `Operator`, a coroutine from an `AsyncOperator`.
_Doubts = TypeVar("_Doubts")
_Approvals = TypeVar("_Approvals")
_Warnings = TypeVar("_Warnings")
_Amount = TypeVar("_Amount")
_Nothing = TypeVar("_Nothing")

_Reader: TypeAlias = Callable[[Any], Iterable[Any]]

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


class _Operator(HasToolset, Generic[_Doubts, _Approvals, _Warnings, _Amount, _Nothing]):
    _apply: ClassVar[Any]  # calls a function on what `operate` gave, once that is there

    def operate(self, method: str, toolset: str | None = None, **fields: Any) -> Any:
        """Calls a method of `OperatorService` with its request's fields, and gives its reply."""
        raise NotImplementedError

    def doubts(self, toolset: str | None = None) -> _Doubts:
        """Every run in doubt, the conversation that has waited longest first."""
        return self._gather(_doubts, "Search", toolset, filter={"outcome": Outcome.UNKNOWN})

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
    ) -> _Warnings:
        """Says how a doubtful run really ended. `keep` and `actual` read the three values."""
        text = Record(self.toolset, conversation, run, outcome, "", context, result, arguments)
        fields = {"conversation": conversation, "run": run, "outcome": outcome, "by": by}
        values = {"arguments": text.arguments or None, "context": text.context or None}
        reply = self.operate("Settle", toolset, **fields, note=note, result=text.result, **values)
        return self._apply(lambda settled: list(settled.warnings), reply)

    def usage(
        self, limit: str, *per: object, conversation: str = "", toolset: str | None = None
    ) -> _Amount:
        """What is used of one count of TOOL.LIMIT. Give a value for each of its `per`."""
        reply = self.operate("Usage", toolset, count=_count(limit, per, conversation))
        return self._apply(lambda usage: Decimal(usage.counts[0].used), reply)

    def adjust(
        self,
        limit: str,
        *per: object,
        amount: float | Decimal | str,
        note: str,
        by: str = "",
        conversation: str = "",
        toolset: str | None = None,
    ) -> _Nothing:
        """Adds to a count. An amount below zero comes off runs that succeeded, oldest first."""
        count, change = _count(limit, per, conversation), _decimal(amount)
        return self._change("Free", toolset, count=count, adjust=change, by=by, note=note)

    def approvals(self, toolset: str | None = None) -> _Approvals:
        """Every call that waits for an operator, the first to lapse first."""
        return self._gather(waiting_calls, "ListApprovals", toolset)

    def approve(
        self, id: str, *, note: str = "", by: str = "", toolset: str | None = None
    ) -> _Nothing:
        """Lets that call run once, if it still passes the other rules when it is made again."""
        return self._change("Decide", toolset, approval=id, approved=True, by=by, note=note)

    def deny(self, id: str, *, note: str, by: str = "", toolset: str | None = None) -> _Nothing:
        """Refuses that call. The model is told the note."""
        return self._change("Decide", toolset, approval=id, approved=False, by=by, note=note)

    def pause(self, name: str, *, note: str, by: str = "", toolset: str | None = None) -> _Nothing:
        """Stops a tool, a group or, with "*", every tool, wherever the store is shared."""
        return self._change("Pause", toolset, name=name, by=by, note=note)

    def resume(self, name: str, *, by: str = "", toolset: str | None = None) -> _Nothing:
        """Ends the pause of that name."""
        return self._change("Resume", toolset, name=name, by=by)

    def _change(self, method: str, toolset: str | None, **fields: Any) -> Any:
        return self._apply(lambda _: None, self.operate(method, toolset, **fields))

    def _gather(self, read: _Reader, *method: Any, **fields: Any) -> Any:
        """What `read` finds on all of a method's pages."""
        raise NotImplementedError


class Operator(_Operator[list[Doubt], list[Approval], list[str], Decimal, None]):
    _apply = operator.call

    def _gather(self, read: _Reader, *method: Any, **fields: Any) -> Any:
        pages = [self.operate(*method, **fields)]
        while token := pages[-1].next_page_token:
            pages.append(self.operate(*method, page_token=token, **fields))
        return [item for page in pages for item in read(page)]


class AsyncOperator(
    _Operator[
        Awaited[list[Doubt]],
        Awaited[list[Approval]],
        Awaited[list[str]],
        Awaited[Decimal],
        Awaited[None],
    ]
):
    _apply = staticmethod(apply_awaited)

    async def _gather(self, read: _Reader, *method: Any, **fields: Any) -> Any:
        pages = [await self.operate(*method, **fields)]
        while token := pages[-1].next_page_token:
            pages.append(await self.operate(*method, page_token=token, **fields))
        return [item for page in pages for item in read(page)]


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
