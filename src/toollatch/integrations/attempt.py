"""How a tool ended, for a guard that a framework keeps the tool's exception from."""

from contextvars import ContextVar
from typing import Self

from toollatch.api.guard import AsyncGuard, ExceptionTypes, Guard


class Attempt:
    """A `with` block inside a guard's, which an adapter tells what it sees of the tool.

    The first report stands. It comes from nearest the tool, and the layers around that may turn
    an exception into a result, or into another exception.
    """

    __slots__ = ("_clean_failures", "_guard", "_settled", "_token")

    def __init__(self, guard: Guard | AsyncGuard, clean_failures: ExceptionTypes) -> None:
        self._guard = guard
        self._clean_failures = clean_failures
        self._settled = False

    def __enter__(self) -> Self:
        self._token = current_attempt.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        current_attempt.reset(self._token)
        if error is None:
            self.returned()
        else:
            self.raised(error)

    def returned(self) -> None:
        """The tool ran, so no later exception can mean that it had no effect."""
        self._settled = True

    def raised(self, error: BaseException) -> None:
        if isinstance(error, self._clean_failures):
            self.had_no_effect()
        else:
            self.may_have_had_effect()

    def had_no_effect(self) -> None:
        if not self._settled:
            self._settled = True
            self._guard.fail()

    def may_have_had_effect(self) -> None:
        if not self._settled:
            self._settled = True
            self._guard.doubt()


current_attempt: ContextVar[Attempt] = ContextVar("toollatch_attempt")


def declare_failed() -> None:
    """Declares, inside a tool, that this call had no effect, whatever it then returns or raises.

    Where no adapter is running the tool, it does nothing.
    """
    if attempt := current_attempt.get(None):
        attempt.had_no_effect()
