"""One conversation, on a `Latch` or a client. It holds no state: make one whenever it is handy."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeAlias, TypeVar

from toollatch.api.guard import AsyncExecute, AsyncGuard, ExceptionTypes, Execute, Guard, checked
from toollatch.api.visible import visible
from toollatch.core.answers import HistoryPage, Recorded, Run, Verdict
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome
from toollatch.core.listing import Listing
from toollatch.core.requests import Admit, Delete, History, Query, Record, Reset

Arguments: TypeAlias = str | Mapping[str, Any] | None
_Execute = TypeVar("_Execute", Execute, AsyncExecute)
_Tool = TypeVar("_Tool")


class _BaseConversation(Generic[_Execute]):
    __slots__ = ("_execute", "_id", "_query", "_toolset")

    def __init__(self, execute: _Execute, toolset: str, id: str) -> None:
        self._execute: _Execute = execute
        self._query = Query(toolset, id)  # checks both names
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


class Conversation(_BaseConversation[Execute]):
    __slots__ = ()

    def query(self, explain: bool = False) -> Listing:
        """The tools that the model may see now; with `explain`, why each other one is hidden."""
        request = Query(self._toolset, self._id, True) if explain else self._query
        listing: Listing = self._execute(request)
        return listing

    def filter(self, tools: Iterable[_Tool]) -> list[_Tool]:
        """Those of your own tool objects that the model may see now, in their order."""
        return visible(tools, self._execute(self._query))

    def call(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        approved: bool = False,
        clean_failures: ExceptionTypes = (),
    ) -> Guard:
        """A guard to run the call in. Entering it admits the call, or raises `Refused`."""
        admit = Admit(self._toolset, self._id, (Call(tool, arguments, approved),))
        return Guard(self._execute, admit, checked(clean_failures))

    def calls(self, calls: Iterable[Call], *, clean_failures: ExceptionTypes = ()) -> list[Guard]:
        """Admits one turn's calls together, now. Enter or release each guard."""
        admit, clean = Admit(self._toolset, self._id, calls), checked(clean_failures)
        verdicts = self._execute(admit)
        return [Guard(self._execute, admit, clean, verdict) for verdict in verdicts]

    def admit(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        approved: bool = False,
        dry_run: bool = False,
        request_id: str | None = None,
    ) -> Verdict:
        """Checks a call and, if it is allowed, reserves a run for you to `record`."""
        calls = (Call(tool, arguments, approved),)
        admit = Admit(self._toolset, self._id, calls, request_id or "", dry_run)
        verdict: Verdict = self._execute(admit)[0]
        return verdict

    def admit_all(
        self, calls: Iterable[Call], *, dry_run: bool = False, request_id: str | None = None
    ) -> list[Verdict]:
        """Decides first to last: an admitted call is a pending run for those after it."""
        admit = Admit(self._toolset, self._id, calls, request_id or "", dry_run)
        verdicts: list[Verdict] = self._execute(admit)
        return verdicts

    def record(
        self,
        subject: str | Call,
        outcome: Outcome = Outcome.SUCCEEDED,
        *,
        request_id: str | None = None,
    ) -> Recorded:
        """States how a run ended, or that a `Call` or an event happened without `admit`."""
        record = Record(self._toolset, self._id, subject, outcome, request_id or "")
        recorded: Recorded = self._execute(record)
        return recorded

    def reset(self, *tools: str) -> None:
        """Clears these tools' ended runs: they no longer grant, count or block."""
        self._execute(Reset(self._toolset, self._id, tools))

    def reset_all(self) -> None:
        """Clears every ended run."""
        self._execute(Reset(self._toolset, self._id, all=True))

    def delete(self) -> None:
        """Removes the conversation, pending runs included."""
        self._execute(Delete(self._toolset, self._id))

    def history(self) -> list[Run]:
        """Every run, oldest first."""
        runs: list[Run] = []
        token = ""
        while True:
            page: HistoryPage = self._execute(History(self._toolset, self._id, page_token=token))
            runs += page.runs
            if not (token := page.next_page_token):
                return runs


class AsyncConversation(_BaseConversation[AsyncExecute]):
    """`Conversation`, awaited."""

    __slots__ = ()

    async def query(self, explain: bool = False) -> Listing:
        request = Query(self._toolset, self._id, True) if explain else self._query
        listing: Listing = await self._execute(request)
        return listing

    async def filter(self, tools: Iterable[_Tool]) -> list[_Tool]:
        return visible(tools, await self._execute(self._query))

    def call(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        approved: bool = False,
        clean_failures: ExceptionTypes = (),
    ) -> AsyncGuard:
        admit = Admit(self._toolset, self._id, (Call(tool, arguments, approved),))
        return AsyncGuard(self._execute, admit, checked(clean_failures))

    async def calls(
        self, calls: Iterable[Call], *, clean_failures: ExceptionTypes = ()
    ) -> list[AsyncGuard]:
        admit, clean = Admit(self._toolset, self._id, calls), checked(clean_failures)
        verdicts = await self._execute(admit)
        return [AsyncGuard(self._execute, admit, clean, verdict) for verdict in verdicts]

    async def admit(
        self,
        tool: str,
        arguments: Arguments = None,
        *,
        approved: bool = False,
        dry_run: bool = False,
        request_id: str | None = None,
    ) -> Verdict:
        calls = (Call(tool, arguments, approved),)
        return (await self.admit_all(calls, dry_run=dry_run, request_id=request_id))[0]

    async def admit_all(
        self, calls: Iterable[Call], *, dry_run: bool = False, request_id: str | None = None
    ) -> list[Verdict]:
        admit = Admit(self._toolset, self._id, calls, request_id or "", dry_run)
        verdicts: list[Verdict] = await self._execute(admit)
        return verdicts

    async def record(
        self,
        subject: str | Call,
        outcome: Outcome = Outcome.SUCCEEDED,
        *,
        request_id: str | None = None,
    ) -> Recorded:
        record = Record(self._toolset, self._id, subject, outcome, request_id or "")
        recorded: Recorded = await self._execute(record)
        return recorded

    async def reset(self, *tools: str) -> None:
        await self._execute(Reset(self._toolset, self._id, tools))

    async def reset_all(self) -> None:
        await self._execute(Reset(self._toolset, self._id, all=True))

    async def delete(self) -> None:
        await self._execute(Delete(self._toolset, self._id))

    async def history(self) -> list[Run]:
        runs: list[Run] = []
        token = ""
        while True:
            request = History(self._toolset, self._id, page_token=token)
            page: HistoryPage = await self._execute(request)
            runs += page.runs
            if not (token := page.next_page_token):
                return runs
