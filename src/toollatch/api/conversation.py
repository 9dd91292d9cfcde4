"""One conversation, on a `Latch` or a client. It holds no state: make one whenever it is handy."""
# The type of an answer depends on the subclass, so each signature states it and `_execute` cannot.
# mypy: warn-return-any=False

import operator
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar, overload

from msgspec import UNSET

from toollatch.api import guard, tracing
from toollatch.api.guard import AsyncGuard, ExceptionTypes, Execute, Guard, checked, log_warnings
from toollatch.api.interface import JsonObject
from toollatch.core._core import (
    Admit,
    Call,
    Delete,
    History,
    Listing,
    Query,
    Record,
    Reset,
    visible,
)
from toollatch.core.answers import Recorded, Run, Verdict
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument

_T = TypeVar("_T")
Awaited: TypeAlias = Coroutine[Any, Any, _T]

# What each method gives: an answer in a `Conversation`, a coroutine in an `AsyncConversation`.
_Listing = TypeVar("_Listing")
_Verdict = TypeVar("_Verdict")
_Verdicts = TypeVar("_Verdicts")
_Guards = TypeVar("_Guards")
_Recorded = TypeVar("_Recorded")
_Nothing = TypeVar("_Nothing")
_Fork = TypeVar("_Fork")
_Guard = TypeVar("_Guard", Guard, AsyncGuard)

_first = operator.itemgetter(0)
_ASK_AGAIN = 1.0  # seconds, while a request for approval is open


async def _apply_awaited(function: Callable[[Any], Any], answer: Awaitable[Any]) -> Any:
    return function(await answer)


class _Conversation(
    Generic[_Listing, _Verdict, _Verdicts, _Guard, _Guards, _Recorded, _Nothing, _Fork]
):
    """Each method makes its request, and gives what `execute` gives: blocking, or to await."""

    __slots__ = ("_context", "_ended", "_execute", "_fork", "_id", "_query", "_toolset")

    _guard: type[_Guard]
    _apply: ClassVar[Any]  # calls a function on what `execute` gave, once that is there

    def __init__(
        self,
        execute: Execute,
        toolset: str,
        id: str,
        context: JsonObject = None,
        fork: Any = None,
        ended: Any = None,  # says whether a request for approval has ended
    ) -> None:
        self._execute = execute
        self._fork, self._ended = fork, ended
        self._query = Query(toolset, id, False, context)  # checks all three
        self._context = self._query.context or None  # as text, so later changes do not reach it
        self._toolset = self._query.toolset
        self._id = id

    @property
    def id(self) -> str:
        return self._id

    @property
    def toolset(self) -> str:
        return self._toolset

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._id!r}, toolset={self._toolset!r})"

    def query(self, explain: bool = False, *, context: JsonObject = None) -> _Listing:
        """The tools that the model may see now; with `explain`, why each other one is hidden."""
        request = self._query
        if explain or context is not None:
            context = self._context if context is None else context
            request = Query(self._toolset, self._id, explain, context)
        return self._execute(request)

    def call(
        self,
        tool: str,
        arguments: JsonObject = None,
        *,
        approved: bool = False,
        approver: str = "",
        approval: str = "",
        validated: JsonObject = None,
        schema: JsonObject = None,
        context: JsonObject = None,
        clean_failures: ExceptionTypes = (),
    ) -> _Guard:
        """A guard to run the call in. Entering it admits the call, or raises `Refused`."""
        trace = tracing.trace_id()
        call = Call(tool, arguments, approved, validated, approver, approval, schema, True, trace)
        context = self._context if context is None else context
        admit = Admit(self._toolset, self._id, (call,), "", False, context)
        return self._guard(self._execute, admit, checked(clean_failures))

    def calls(
        self,
        calls: Iterable[Call],
        *,
        context: JsonObject = None,
        clean_failures: ExceptionTypes = (),
    ) -> _Guards:
        """Admits one turn's calls together, now. Enter or release each guard."""
        context = self._context if context is None else context
        guarded = partial(guard.changed, sends_key=True, trace=tracing.trace_id())
        calls = [guarded(call) if isinstance(call, Call) else call for call in calls]
        admit = Admit(self._toolset, self._id, calls, "", False, context)
        make = partial(self._guard, self._execute, admit, checked(clean_failures))
        return self._apply(lambda verdicts: list(map(make, verdicts, calls)), self._execute(admit))

    def admit(
        self,
        tool: str,
        arguments: JsonObject = None,
        *,
        approved: bool = False,
        approver: str = "",
        approval: str = "",
        validated: JsonObject = None,
        schema: JsonObject = None,
        sends_key: bool = False,
        context: JsonObject = None,
        dry_run: bool = False,
        request_id: str | None = None,
    ) -> _Verdict:
        """Checks a call and, if it is allowed, reserves a run for you to `record`."""
        calls = (Call(tool, arguments, approved, validated, approver, approval, schema, sends_key),)
        context = self._context if context is None else context
        admit = Admit(self._toolset, self._id, calls, request_id or "", dry_run, context)
        return self._apply(_first, self._execute(admit))

    def admit_all(
        self,
        calls: Iterable[Call],
        *,
        context: JsonObject = None,
        dry_run: bool = False,
        request_id: str | None = None,
    ) -> _Verdicts:
        """Decides first to last: an admitted call is a pending run for those after it."""
        context = self._context if context is None else context
        admit = Admit(self._toolset, self._id, calls, request_id or "", dry_run, context)
        return self._execute(admit)

    def record(
        self,
        subject: str | Call,
        outcome: Outcome = Outcome.SUCCEEDED,
        *,
        result: object = UNSET,
        arguments: JsonObject = None,
        validated: JsonObject = None,
        tool_error: bool = False,
        context: JsonObject = None,
        request_id: str | None = None,
    ) -> _Recorded:
        """States how a run ended, or that a `Call` or an event happened without `admit`.

        Where the verdict `wants_result`, give the result, and the call's arguments again.
        `tool_error` lets `failsWhen` judge an unknown outcome whose result is the tool's own error.
        """
        if (arguments is not None or validated is not None) and isinstance(subject, Call):
            raise InvalidArgument("a Call holds its own arguments: give them again only for a run")
        record = Record(
            self._toolset,
            self._id,
            subject,
            outcome,
            request_id or "",
            self._context if context is None else context,
            result,
            arguments,
            validated,
            tool_error,
        )
        return self._execute(record)

    def reset(self, *tools: str, by: str = "", note: str = "") -> _Nothing:
        """Clears these tools' ended runs: they no longer grant, count or block."""
        return self._execute(Reset(self._toolset, self._id, tools, False, by, note))

    def reset_all(self, *, by: str = "", note: str = "") -> _Nothing:
        """Clears every ended run. `by` and `note` say who did so and why, for the record."""
        return self._execute(Reset(self._toolset, self._id, (), True, by, note))

    def fork(self, new_id: str) -> _Fork:
        """Copies the history and kept values to an id that is not in use, and gives the copy."""
        copy = type(self)(
            self._execute, self._toolset, new_id, self._context, self._fork, self._ended
        )
        return self._apply(lambda _: copy, self._fork(self._toolset, self._id, new_id))

    def delete(self) -> _Nothing:
        """Removes the conversation, pending runs included."""
        return self._execute(Delete(self._toolset, self._id))

    def _record_message(self, text: str, id: str, listing: Listing) -> _Nothing:
        if not (isinstance(text, str) and id):
            raise InvalidArgument("a person's message takes its text, and an id that is not empty")
        recorded = self.record(Call(listing.user_event), result=text, request_id=f"message:{id}")
        return self._apply(partial(log_warnings, listing.user_event), recorded)


class Conversation(
    _Conversation[
        Listing, Verdict, list[Verdict], Guard, list[Guard], Recorded, None, "Conversation"
    ]
):
    __slots__ = ()
    _guard = Guard
    _apply = operator.call

    @overload
    def filter(self, tools: Mapping[str, _T], *, context: JsonObject = None) -> dict[str, _T]: ...  # type: ignore[overload-overlap]
    @overload
    def filter(self, tools: Iterable[_T], *, context: JsonObject = None) -> list[_T]: ...
    def filter(self, tools: Any, *, context: JsonObject = None) -> Any:
        """Those of your own tool objects that the model may see now, in their order."""
        return visible(tools, self.query(context=context))

    def user_message(self, text: str, id: str, listing: Listing | None = None) -> Listing:
        """Records what a person sent, once for each `id`, and gives what the model may then see.

        Nothing is sent to a toolset with no `userMessage` event. A `listing` saves asking for that.
        """
        if not (listing := self.query() if listing is None else listing).user_event:
            return listing
        self._record_message(text, id, listing)
        return self.query()

    def wait_for_approval(self, id: str, timeout: float) -> bool:
        """Whether a verdict's `approval` was decided, or lapsed, in time. Then call again."""
        deadline = time.monotonic() + timeout
        while not self._ended(self._toolset, id):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(left, _ASK_AGAIN))
        return True

    def history(self) -> list[Run]:
        """Every run, oldest first."""
        pages = [self._execute(History(self._toolset, self._id))]
        while token := pages[-1].next_page_token:
            pages.append(self._execute(History(self._toolset, self._id, page_token=token)))
        return [run for page in pages for run in page.runs]


class AsyncConversation(
    _Conversation[
        Awaited[Listing],
        Awaited[Verdict],
        Awaited[list[Verdict]],
        AsyncGuard,
        Awaited[list[AsyncGuard]],
        Awaited[Recorded],
        Awaited[None],
        Awaited["AsyncConversation"],
    ]
):
    """`Conversation`, awaited."""

    __slots__ = ()
    _guard = AsyncGuard
    _apply = staticmethod(_apply_awaited)

    @overload
    async def filter(  # type: ignore[overload-overlap]
        self, tools: Mapping[str, _T], *, context: JsonObject = None
    ) -> dict[str, _T]: ...
    @overload
    async def filter(self, tools: Iterable[_T], *, context: JsonObject = None) -> list[_T]: ...
    async def filter(self, tools: Any, *, context: JsonObject = None) -> Any:
        return visible(tools, await self.query(context=context))

    async def user_message(self, text: str, id: str, listing: Listing | None = None) -> Listing:
        if not (listing := await self.query() if listing is None else listing).user_event:
            return listing
        await self._record_message(text, id, listing)
        return await self.query()

    async def wait_for_approval(self, id: str, timeout: float) -> bool:
        import asyncio  # slow to import, and a blocking program never needs it

        deadline = time.monotonic() + timeout
        while not await self._ended(self._toolset, id):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            await asyncio.sleep(min(left, _ASK_AGAIN))
        return True

    async def history(self) -> list[Run]:
        pages = [await self._execute(History(self._toolset, self._id))]
        while token := pages[-1].next_page_token:
            pages.append(await self._execute(History(self._toolset, self._id, page_token=token)))
        return [run for page in pages for run in page.runs]
