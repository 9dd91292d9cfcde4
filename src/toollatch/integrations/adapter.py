"""What every adapter holds: a `Latch` or a client, usable from blocking code and from a loop."""

import asyncio
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, TypeAlias, TypedDict

from toollatch.api.conversation import AsyncConversation, Conversation
from toollatch.api.guard import ExceptionTypes, checked
from toollatch.api.interface import JsonObject
from toollatch.api.latch import Latch
from toollatch.core._core import Admit, Call, Record, Request
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument
from toollatch.integrations.attempt import Attempt
from toollatch.integrations.coverage import Coverage
from toollatch.integrations.recent import Recent
from toollatch.integrations.refusals import RefusalLimit
from toollatch.rules import Rules

if TYPE_CHECKING:
    from toollatch import AsyncClient, Client

AnyLatch: TypeAlias = "Latch | Client | AsyncClient"
# Each is a value, or a function of the framework's run context that gives one.
Context: TypeAlias = JsonObject | Callable[[Any], JsonObject]
Approver: TypeAlias = str | Callable[[Any], str | None]

MAX_REFUSALS: Final = 5
_coverage_by_revision: Final = Recent[Coverage](256)  # adapters are often made anew for each run


class Options(TypedDict, total=False):
    toolset: str | None  # by default, the latch's own
    hide: bool  # False keeps the model's tool list fixed, and only refuses
    clean_failures: ExceptionTypes  # the exceptions that mean a tool had no effect
    context: Context  # what expressions read as `context`
    approver: Approver  # who answered a pause, where the framework does not say
    max_refusals: int  # the run ends when one call has been refused this often in a row


class AdapterContext:
    """A latch and an adapter's options. `host` is always the framework's own run context."""

    def __init__(
        self,
        latch: AnyLatch,
        *,
        toolset: str | None = None,
        hide: bool = True,
        clean_failures: ExceptionTypes = (),
        context: Context = None,
        approver: Approver = "",
        max_refusals: int = MAX_REFUSALS,
    ) -> None:
        if not hasattr(latch, "conversation"):
            raise TypeError(f"give a Latch, Client or AsyncClient, not {type(latch).__name__}")
        self.hide = hide
        self.limit = RefusalLimit(max_refusals)
        self._latch: Any = latch
        self._toolset = latch.toolset if toolset is None else toolset
        self._clean_failures = checked(clean_failures)
        self._context = context
        self._approver = approver
        self._awaited = inspect.iscoroutinefunction(latch.close)
        self._execute_awaited: Any
        if isinstance(latch, Latch):
            self._execute_awaited = (
                self._execute_now if latch.in_memory else self._execute_in_thread
            )
        else:
            self._execute_awaited = getattr(latch, "_execute_awaited", latch._execute)

    def chat(self, id: str, host: object = None) -> Conversation:
        if self._awaited:
            raise TypeError(
                "an AsyncClient cannot serve a blocking run: await the agent, or give it a Client"
            )
        return Conversation(self._latch._execute, self._toolset, id, _value(self._context, host))

    def async_chat(self, id: str, host: object = None) -> AsyncConversation:
        """The conversation, on which no request blocks the event loop."""
        context = _value(self._context, host)
        return AsyncConversation(self._execute_awaited, self._toolset, id, context)

    def begin_turn(self, id: str, run: object = None) -> None:
        """Raises `TooManyRefusals` in place of asking the model again."""
        self.limit.begin_turn(id, run)

    def approver(self, host: object) -> str:
        return _value(self._approver, host) or ""

    def attempt(
        self, chat: Conversation | AsyncConversation, call: Call, paused: str = ""
    ) -> Attempt:
        """`paused` is the run that the call was admitted as before it paused, and goes on as."""
        admit = Admit(self._toolset, chat.id, (call,), "", False, chat._context)
        return Attempt(chat, admit, self._clean_failures, self.limit, paused)

    def coverage(self, revision: str) -> Coverage:
        return _coverage_by_revision.get(revision) or _covered(self._latch.describe(self._toolset))

    async def async_coverage(self, revision: str) -> Coverage:
        if known := _coverage_by_revision.get(revision):
            return known
        if self._awaited:
            return _covered(await self._latch.describe(self._toolset))
        return await asyncio.to_thread(self.coverage, revision)

    async def _execute_now(self, request: "Request[Any]") -> Any:
        return self._latch._execute(request)

    async def _execute_in_thread(self, request: "Request[Any]") -> Any:
        loop = asyncio.get_running_loop()
        answer = loop.run_in_executor(None, self._latch._execute, request)
        try:
            return await asyncio.shield(answer)
        except asyncio.CancelledError:
            if isinstance(request, Admit):
                answer.add_done_callback(
                    lambda _: loop.run_in_executor(None, self._give_back, request, answer)
                )
            raise

    def _give_back(self, admit: Admit, answer: "asyncio.Future[Any]") -> None:
        """Ends the runs of an Admit whose caller was cancelled, as nobody will start them."""
        for verdict in () if answer.exception() else answer.result():
            if verdict.run:
                ending = Record(admit.toolset, admit.conversation, verdict.run, Outcome.FAILED)
                self._latch._execute(ending)


def _covered(rules: Rules) -> Coverage:
    return _coverage_by_revision.add(rules.revision, Coverage(rules))


def _value(option: Any, host: object) -> Any:
    """A function has nothing to go on outside a run, as when a hook asks for the conversation."""
    if not callable(option):
        return option
    return None if host is None else option(host)


def no_conversation(remedy: str) -> InvalidArgument:
    return InvalidArgument(f"toollatch needs to know which conversation this is: {remedy}")


async def resolved(value: Any) -> Any:
    """The result of a user's callback, which may or may not be async."""
    return await value if inspect.isawaitable(value) else value
