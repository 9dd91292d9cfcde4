"""One call of a tool, from its admission to its outcome, as every adapter handles it."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from toollatch.api.guard import ExceptionTypes, Refused
from toollatch.core.kinds import Reason

_Result = TypeVar("_Result")


class Attempt:
    """A guard's `with` or `async with` block, which is entered for a refused call too.

    An adapter reports what it sees of the tool, and the first report stands. It comes from nearest
    the tool: the layers around that may turn an exception into a result, or into another one.
    """

    def __init__(self, guard: Any, clean_failures: ExceptionTypes) -> None:
        self._guard = guard
        self._clean_failures = clean_failures
        self._settled = self.admitted = False

    def __enter__(self) -> Self:
        with suppress(Refused):
            self._start(self._guard.__enter__())
        return self

    async def __aenter__(self) -> Self:
        with suppress(Refused):
            self._start(await self._guard.__aenter__())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._end(error):
            self._guard.__exit__(None, None, None)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._end(error):
            await self._guard.__aexit__(None, None, None)

    def _start(self, guard: object) -> None:
        self.admitted, self._token = True, current_attempt.set(self)

    def _end(self, error: BaseException | None) -> bool:
        if self.admitted:
            current_attempt.reset(self._token)
            self.returned(None) if error is None else self.raised(error)
        return self.admitted

    @property
    def needs_approval(self) -> bool:
        return self._guard.verdict.reason is Reason.APPROVAL_NEEDED

    def refusal(self) -> str:
        return str(self._guard.verdict.message)

    def returned(self, result: _Result) -> _Result:
        """The tool ran, so no later exception can mean that it had no effect."""
        self._settled = True
        return result

    def raised(self, error: BaseException) -> None:
        clean = isinstance(error, self._clean_failures)
        self._settle(self._guard.fail if clean else self._guard.doubt)

    def had_no_effect(self) -> None:
        self._settle(self._guard.fail)

    def may_have_had_effect(self) -> None:
        self._settle(self._guard.doubt)

    def _settle(self, declare: Callable[[], None]) -> None:
        if not self._settled:
            self._settled = True
            declare()


current_attempt: ContextVar[Attempt] = ContextVar("toollatch_attempt")


def declare_failed() -> None:
    """Declares, inside a tool, that this call had no effect, whatever it then returns or raises.

    Where no adapter is running the tool, it does nothing.
    """
    if attempt := current_attempt.get(None):
        attempt.had_no_effect()
