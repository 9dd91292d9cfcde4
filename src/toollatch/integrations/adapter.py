"""What every adapter holds: a `Latch` or a client, usable from blocking code and from a loop."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Final, TypeAlias, TypedDict

from toollatch.api.conversation import AsyncConversation, Conversation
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
from toollatch.rules import Rules

if TYPE_CHECKING:
    from toollatch import AsyncClient, Client

AnyLatch: TypeAlias = "Latch | Client | AsyncClient"
# Each is a value, or a function of the framework's run context that gives one.
Context: TypeAlias = JsonObject | Callable[[Any], JsonObject]
Approver: TypeAlias = str | Callable[[Any], str | None]
UserText: TypeAlias = Callable[[str, Any], str | None]  # of a message's text and the run context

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
    blocking: bool = False  # for a file with one client, where a thread costs as much as a commit

    def __post_init__(self) -> None:
        if not hasattr(latch := self.latch, "conversation"):
            raise TypeError(f"give a Latch, Client or AsyncClient, not {type(latch).__name__}")
        checked(self.clean_failures)
        self.limit = RefusalLimit(self.max_refusals)
        self._toolset: str = latch.toolset if self.toolset is None else self.toolset
        self._awaited = inspect.iscoroutinefunction(latch.close)
        self._execute_awaited = getattr(latch, "_execute_awaited", latch._execute)
        if isinstance(latch, Latch):
            at_once = latch.in_memory or self.blocking
            self._execute_awaited = self._execute_now if at_once else self._in_thread

    def chat(self, id: str, host: object = None) -> Conversation:
        if self._awaited:
            raise TypeError(
                "an AsyncClient cannot serve a blocking run: await the agent, or give it a Client"
            )
        return Conversation(self.latch._execute, self._toolset, id, _value(self.context, host))

    def async_chat(self, id: str, host: object = None) -> AsyncConversation:
        """The conversation, on which no request blocks the event loop unless `blocking`."""
        context = _value(self.context, host)
        return AsyncConversation(self._execute_awaited, self._toolset, id, context)

    def begin_turn(
        self, id: str, host: object, run: object, prompt: Callable[[], Prompt]
    ) -> tuple[Listing, RuleLookup]:
        """What the model may see. Raises `TooManyRefusals` if it is not to be asked again.

        `prompt` is called only for a toolset that records what a person sent.
        """
        self.limit.begin_turn(id, run)
        chat = self.chat(id, host)
        if (listing := chat.query()).user_event:
            for text, name in self._unrecorded(id, host, prompt()):
                listing = chat.user_message(text, name, listing)
        known = _rules_by_revision.get(listing.revision)
        return listing, known or _remembered(self.latch.describe(self._toolset))

    async def abegin_turn(
        self, id: str, host: object, run: object, prompt: Callable[[], Any]
    ) -> tuple[Listing, RuleLookup]:
        self.limit.begin_turn(id, run)
        return await self.query(self.async_chat(id, host), host, prompt)

    async def query(
        self, chat: AsyncConversation, host: object = None, prompt: Callable[[], Any] = Prompt
    ) -> tuple[Listing, RuleLookup]:
        if (listing := await chat.query()).user_event:
            for text, name in self._unrecorded(chat.id, host, await resolved(prompt())):
                listing = await chat.user_message(text, name, listing)
        if known := _rules_by_revision.get(listing.revision):
            return listing, known
        describe = partial(self.latch.describe, self._toolset)
        return listing, _remembered(
            await (describe() if self._awaited else asyncio.to_thread(describe))
        )

    def _unrecorded(self, id: str, host: object, prompt: Prompt) -> Iterator[tuple[str, str]]:
        for text in prompt.texts:
            if (self, text) not in prompt.recorded and not is_inside_a_tool(id):
                own = self.user_text(text, host) if self.user_text else own_words(text)
                if own is not None:
                    yield own, prompt.id_of(text)
                prompt.recorded.add((self, text))  # not reached if the caller's request failed

    def approver_of(self, host: object) -> str:
        return _value(self.approver, host) or ""

    def attempt(
        self, chat: Conversation | AsyncConversation, call: Call, paused: str = ""
    ) -> Attempt:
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


def _remembered(rules: Rules) -> RuleLookup:
    return _rules_by_revision.add(rules.revision, RuleLookup(rules))


def _value(option: Any, host: object) -> Any:
    """An option that is a function needs the run context. Without one, it counts as not given."""
    if not callable(option):
        return option
    return None if host is None else option(host)


def no_conversation(remedy: str) -> InvalidArgument:
    return InvalidArgument(f"toollatch needs to know which conversation this is: {remedy}")


async def resolved(value: Any) -> Any:
    """The result of a user's callback, which may or may not be async."""
    return await value if inspect.isawaitable(value) else value


def captured(function: Any, name: str) -> Any:
    """A variable of a closure, or None. Frameworks keep some of what we need nowhere else."""
    names = getattr(getattr(function, "__code__", None), "co_freevars", ())
    return function.__closure__[names.index(name)].cell_contents if name in names else None
