"""What every adapter holds: a `Latch` or a client, usable from blocking code and from a loop."""

import asyncio
import inspect
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, cast

from toollatch.api.conversation import AsyncConversation, Conversation
from toollatch.api.guard import ExceptionTypes
from toollatch.api.latch import Latch
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome
from toollatch.core.requests import Admit, Record, Request
from toollatch.errors import InvalidArgument
from toollatch.integrations.attempt import Attempt
from toollatch.rules import Rules

if TYPE_CHECKING:
    from toollatch import AsyncClient, Client

AnyLatch: TypeAlias = "Latch | Client | AsyncClient"


class Options(TypedDict, total=False):
    toolset: str | None  # by default, the latch's own
    hide: bool  # False keeps the model's tool list fixed, and only refuses
    clean_failures: ExceptionTypes  # the exceptions that mean a tool had no effect


class AdapterContext:
    def __init__(
        self,
        latch: AnyLatch,
        *,
        toolset: str | None = None,
        hide: bool = True,
        clean_failures: ExceptionTypes = (),
    ) -> None:
        if not hasattr(latch, "conversation"):
            raise TypeError(f"give a Latch, Client or AsyncClient, not {type(latch).__name__}")
        isinstance(None, clean_failures)  # a wrong value raises now, not after a tool ran
        self.hide = hide
        self._latch: Any = latch
        self._toolset = latch.toolset if toolset is None else toolset
        self._clean = clean_failures
        self._awaited = inspect.iscoroutinefunction(latch.describe)
        self._instant = isinstance(latch, Latch) and latch.in_memory

    def chat(self, id: str) -> Conversation:
        if self._awaited:
            raise TypeError(
                "an AsyncClient cannot serve a blocking run: await the agent, or give it a Client"
            )
        return Conversation(self._latch._execute, self._toolset, id)

    def async_chat(self, id: str) -> AsyncConversation:
        """The conversation, on which no request blocks the event loop."""
        execute = self._latch._execute if self._awaited else self._execute_without_blocking
        return AsyncConversation(execute, self._toolset, id)

    async def rules(self) -> Rules:
        describe = self._latch.describe
        describe = describe if self._awaited else partial(asyncio.to_thread, describe)
        return cast(Rules, await describe(self._toolset))

    def attempt(self, chat: Conversation | AsyncConversation, call: Call) -> Attempt:
        return Attempt(chat.call(call.tool, call.arguments, approved=call.approved), self._clean)

    async def _execute_without_blocking(self, request: "Request[Any]") -> Any:
        if self._instant:
            return self._latch._execute(request)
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


def declined(tool: str) -> str:
    """What the model is told when a person says no."""
    return f"{tool} was not run: a person declined this call. Do not repeat it unless they ask."


def no_conversation(remedy: str) -> InvalidArgument:
    return InvalidArgument(f"toollatch needs to know which conversation this is: {remedy}")


async def resolved(value: Any) -> Any:
    """The result of a user's callback, which may or may not be async."""
    return await value if inspect.isawaitable(value) else value
