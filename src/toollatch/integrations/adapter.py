"""What every adapter holds: a `Latch` or a client, usable from blocking code and from a loop."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Final, Self, TypeAlias, TypedDict, TypeVar

from toollatch.api.conversation import AsyncConversation, Awaited
from toollatch.api.guard import ExceptionTypes, checked
from toollatch.api.interface import JsonObject
from toollatch.api.latch import Latch
from toollatch.core._core import Admit, Call, Listing, Record, Request
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument
from toollatch.integrations.attempt import Attempt, is_inside_a_tool
from toollatch.integrations.coverage import RuleLookup
from toollatch.integrations.prompts import Prompt
from toollatch.integrations.recent import Recent
from toollatch.integrations.refusals import RefusalLimit
from toollatch.outcomes.prompts import own_words

if TYPE_CHECKING:
    from toollatch import AsyncClient, Client

AnyLatch: TypeAlias = "Latch | Client | AsyncClient"
# Each is a value, or a function of the framework's run context that gives one.
Context: TypeAlias = JsonObject | Callable[[Any], JsonObject]
Approver: TypeAlias = str | Callable[[Any], str | None]
UserText: TypeAlias = Callable[[str, Any], str | None]  # of a message's text and the run context

_Result = TypeVar("_Result")
_rules_by_revision: Final = Recent[RuleLookup](256)  # adapters are often made anew for each run


class Options(TypedDict, total=False):
    toolset: str | None  # by default, the latch's own
    hide: bool  # False keeps the model's tool list fixed, and only refuses
    clean_failures: ExceptionTypes  # the exceptions that mean a tool had no effect
    context: Context  # what expressions read as `context`
    approver: Approver  # who answered a pause, where the framework does not say
    max_refusals: int  # the run ends when one call has been refused this often in a row
    user_text: UserText  # the person's own part of a message, or None if no person sent it


@dataclass(kw_only=True, eq=False, repr=False)
class OptionFields:
    """`Options`, with their defaults."""

    toolset: str | None = None
    hide: bool = True
    clean_failures: ExceptionTypes = ()
    context: Context = None
    approver: Approver = ""
    max_refusals: int = 5
    user_text: UserText | None = None


@dataclass(eq=False, repr=False)
class AdapterContext(OptionFields):
    """A latch and an adapter's options. `host` is always the framework's own run context."""

    latch: Any
    blocking: bool = False  # all work is done on the caller's thread, so no coroutine suspends

    def __post_init__(self) -> None:
        if not hasattr(latch := self.latch, "conversation"):
            raise TypeError(f"give a Latch, Client or AsyncClient, not {type(latch).__name__}")
        checked(self.clean_failures)
        self.limit = RefusalLimit(self.max_refusals)
        self._toolset: str = latch.toolset if self.toolset is None else self.toolset
        self._execute = getattr(latch, "_execute_awaited", latch._execute)
        if self.blocking or isinstance(latch, Latch):
            at_once = self.blocking or latch.in_memory
            self._execute = self._execute_now if at_once else self._in_thread
        own = latch.conversation("any")  # for its rarer requests, which name their conversation
        self._fork, self._ended = partial(self.call, own._fork), partial(self.call, own._ended)

    def run_blocking(self, work: Callable[..., Awaited[_Result]], *arguments: Any) -> _Result:
        """Finishes `work(adapter, *arguments)`, so one body serves blocking and awaited runs."""
        coroutine = work(self._blocking_twin, *arguments)
        try:
            coroutine.send(None)
        except StopIteration as finished:
            result: _Result = finished.value
            return result
        raise RuntimeError("a blocking run tried to wait for an event loop")

    @cached_property
    def _blocking_twin(self) -> Self:
        if inspect.iscoroutinefunction(self.latch.close):
            raise TypeError(
                "an AsyncClient cannot serve a blocking run: await the agent, or give it a Client"
            )
        twin = replace(self, blocking=True)
        twin.limit = self.limit
        return twin

    def chat(self, id: str, host: object = None) -> AsyncConversation:
        context = _value(self.context, host)
        return AsyncConversation(self._execute, self._toolset, id, context, self._fork, self._ended)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function that may block, or be async, without holding up an event loop."""
        if self.blocking:
            return function(*arguments)
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        return await resolved(await asyncio.to_thread(function, *arguments))

    async def begin_turn(
        self, id: str, host: object, run: object, prompt: Callable[[], Any]
    ) -> tuple[Listing, RuleLookup]:
        """What the model may see. Raises `TooManyRefusals` if it is not to be asked again."""
        self.limit.begin_turn(id, run)
        return await self.query(self.chat(id, host), host, prompt)

    async def query(
        self, chat: AsyncConversation, host: object = None, prompt: Callable[[], Any] = Prompt
    ) -> tuple[Listing, RuleLookup]:
        """`prompt` is called only for a toolset that records what a person sent."""
        if (listing := await chat.query()).user_event:
            sent: Prompt = await resolved(prompt())
            for text in filter(None, sent.texts):
                if (self, text) not in sent.recorded and not is_inside_a_tool(chat.id):
                    own = self.user_text(text, host) if self.user_text else own_words(text)
                    if own is not None:
                        listing = await chat.user_message(own, sent.id_of(text, own), listing)
                    sent.recorded.add((self, text))
        if known := _rules_by_revision.get(listing.revision):
            return listing, known
        rules = await self.call(self.latch.describe, self._toolset)
        return listing, _rules_by_revision.add(rules.revision, RuleLookup(rules))

    def approver_of(self, host: object) -> str:
        return _value(self.approver, host) or ""

    def attempt(self, chat: AsyncConversation, call: Call, paused: str = "") -> Attempt:
        """If the call was admitted before and then paused, `paused` is the run to continue."""
        return Attempt(chat, call, self.clean_failures, self.limit, paused)

    async def _execute_now(self, request: "Request[Any]") -> Any:
        return self.latch._execute(request)

    async def _in_thread(self, request: "Request[Any]") -> Any:
        loop = asyncio.get_running_loop()
        answer = loop.run_in_executor(None, self.latch._execute, request)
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
                self.latch._execute(ending)


def _value(option: Any, host: object) -> Any:
    """An option that is a function needs the run context. Without one, it counts as not given."""
    if not callable(option):
        return option
    return None if host is None else option(host)


def no_conversation(remedy: str) -> InvalidArgument:
    return InvalidArgument(f"toollatch needs to know which conversation this is: {remedy}")


async def resolved(value: _Result | Awaitable[_Result]) -> _Result:
    """The result of a user's callback, which may or may not be async."""
    return await value if inspect.isawaitable(value) else value


def captured(function: Any, name: str) -> Any:
    """A variable of a closure, or None. Frameworks keep some of what we need nowhere else."""
    names = getattr(getattr(function, "__code__", None), "co_freevars", ())
    return function.__closure__[names.index(name)].cell_contents if name in names else None
