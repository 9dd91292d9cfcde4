"""One call of a tool, from its approval to its outcome, as every adapter handles it."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from msgspec import UNSET

from toollatch.api.conversation import AsyncConversation
from toollatch.api.guard import AsyncGuard, ExceptionTypes, Refused, changed, current_guard
from toollatch.api.tracing import trace_id
from toollatch.core._core import Admit, Call
from toollatch.core.answers import Verdict
from toollatch.core.kinds import Outcome, Reason
from toollatch.integrations.refusals import RefusalLimit, explained
from toollatch.outcomes.mcp import ending_of_value
from toollatch.outcomes.table import ERROR, FAILED, SUCCEEDED, UNKNOWN, Ending

_Result = TypeVar("_Result")
_PAUSED = Ending(Outcome.UNKNOWN)  # nothing is recorded, so the run stays pending
_running: dict["Attempt", str] = {}  # each with its conversation


@dataclass(eq=False, repr=False)
class Attempt:
    """A guard's block, which is entered for a refused call too.

    An adapter reports what it sees of the tool, and the first report stands. It comes from nearest
    the tool: the layers around that may turn an exception into a result, or into another one.
    """

    _chat: AsyncConversation
    call: Call
    _clean_failures: ExceptionTypes
    _limit: RefusalLimit
    _paused_run: str
    _ending: Ending | None = None
    _result: object = UNSET

    async def __aenter__(self) -> Self:
        chat = self._chat
        call = changed(self.call, trace=trace) if (trace := trace_id()) else self.call
        admit = Admit(chat.toolset, chat.id, (call,), "", False, chat._context)
        self._guard = AsyncGuard(chat._execute, admit, (), await self._resumed())
        with suppress(Refused):
            await self._guard.__aenter__()
        self.verdict: Verdict = self._guard.verdict
        self.admitted = self.verdict.allowed
        if self.admitted:
            self._outer = current_attempt.get()
            current_attempt.set(self)
            _running[self] = chat.id
            self._limit.admitted(chat.id)
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self.admitted:
            return
        current_attempt.set(self._outer)  # a token would be tied to the task that entered
        _running.pop(self, None)
        self._guard._leave()
        if error is not None:
            self.raised(error)
        if self._ending is not _PAUSED:
            await self._guard._end_as(self._ending or SUCCEEDED, self._result)

    @property
    def needs_approval(self) -> bool:
        """From the person in the chat, whose yes does not count for an operator's."""
        return self.verdict.reason is Reason.APPROVAL_NEEDED and not self.verdict.by_operator

    @property
    def awaits_operator(self) -> bool:
        return self.verdict.reason is Reason.APPROVAL_NEEDED and bool(self.verdict.approval)

    @property
    def advice(self) -> str:
        """After the block: what to add to the error that the model is given."""
        return "" if self._ending is SUCCEEDED else self._guard.advice

    def refusal(self, run: object = None, times: int = 0) -> str:
        """What to tell the model. `run` and `times` are as for `RefusalLimit.refused`."""
        self._limit.refused(self._chat.id, run, self.call, self.verdict, times)
        return explained(self.verdict)

    def returned(self, result: _Result, read: Callable[[Any], object] | None = None) -> _Result:
        """The tool ran, so no later exception can mean that it had no effect.

        `read` takes the tool's own value out of what a framework made of it, if a rule wants it.
        """
        if self._ending is None:
            ending = SUCCEEDED if type(result) is str else ending_of_value(self.call.tool, result)
            if self.verdict.wants_result and ending in (SUCCEEDED, ERROR):
                with suppress(Exception):  # an unreadable result must not cost the run its outcome
                    self._result = read(result) if read else result
            self._ending = ending
        return result

    def raised(self, error: BaseException | None, ending: Ending = UNKNOWN) -> None:
        """`ending` is what a table in `outcomes` makes of the error."""
        clean = ending is FAILED or isinstance(error, self._clean_failures)
        self.report(FAILED if clean else UNKNOWN)

    def paused(self) -> str:
        """The tool is an agent that waits for a person. Gives its run, which stays pending."""
        self.report(_PAUSED)
        return self.verdict.run

    def report(self, ending: Ending) -> None:
        self._ending = self._ending or ending

    async def _resumed(self) -> Verdict | None:
        """A paused run goes on with no new admission, unless it has ended since."""
        for run in await self._chat.history() if self._paused_run else ():
            if run.id == self._paused_run and run.outcome in (None, Outcome.UNKNOWN):
                return Verdict(self.call.tool, True, run.id, wants_result=True, key=run.key)
        return None


current_attempt: ContextVar[Attempt | None] = ContextVar("toollatch_attempt", default=None)


def is_inside_a_tool(conversation: str) -> bool:
    """A thread that a tool starts has no context, so any tool of the conversation's counts too."""
    return current_guard.get() is not None or conversation in list(_running.values())


def declare_failed() -> None:
    """Declares, inside a tool, that this call had no effect, whatever it then returns or raises.

    Where no adapter is running the tool, it does nothing.
    """
    if attempt := current_attempt.get():
        attempt.report(FAILED)


def approval_name(toolset: str, conversation: str | None, tool: str, pause: str) -> str:
    """For a pause that is saved, and so may be answered more than once.

    The arguments are no part of it: answers with different edits must share the name, which starts
    one run. Names are stored, so a change to this formula would make spent approvals good again.
    """
    return hashlib.sha256(ascii((toolset, conversation, tool, pause)).encode()).hexdigest()


def answered(call: Call, approved: bool, approver: str, name: str = "") -> Call:
    """With a person's answer. A pause that is answered only once needs no `name` of its own."""
    name = name or secrets.token_hex(16)
    return changed(call, approved=approved, approver=approver, approval=name)
