"""A `with` block around one tool call: Admit on the way in, Record on the way out."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, Self, TypeAlias

from msgspec import UNSET, Struct

from toollatch.api.tracing import annotate_span
from toollatch.core._core import Admit, Call, Record, Request
from toollatch.core.answers import Recorded, Verdict
from toollatch.core.kinds import Outcome
from toollatch.core.wording import SAFE_TO_REPEAT
from toollatch.outcomes.table import Ending

ExceptionTypes: TypeAlias = type[BaseException] | tuple[type[BaseException], ...]
Execute: TypeAlias = Callable[["Request[Any]"], Any]  # gives the answer, or a coroutine of it

_log = logging.getLogger("toollatch")
_SUCCEEDED = Outcome.SUCCEEDED  # looking up an enum's member is slow
_CALL_FIELDS = [name for name in dir(Call) if not name.startswith("_")]
current_guard = ContextVar["_Guard | None"]("toollatch_guard", default=None)


class Refused(Exception):
    """The call may not start. Give the model its text in place of a result."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        return self.verdict.message


def current_run() -> Verdict:
    """Inside a tool: the verdict that admitted it. Its `key` is the run's idempotency key."""
    # A task that outlives the block must not give this run's key to other work.
    if (guard := current_guard.get()) is None or not guard._running:
        raise LookupError("no guard or adapter is running a tool in this thread or task")
    if (outer := guard._outer) and outer._running and outer.verdict.tool == guard.verdict.tool:
        # One may be another try while the other is a new run, with a new key.
        raise LookupError("two guards or adapters are running this tool, so it has two keys")
    return guard.verdict


def changed(call: Call, **changes: Any) -> Call:
    return Call(**{name: getattr(call, name) for name in _CALL_FIELDS} | changes)


def checked(clean_failures: ExceptionTypes) -> ExceptionTypes:
    """Finds a wrong value before a run is admitted, rather than after the tool has raised."""
    kinds = clean_failures if isinstance(clean_failures, tuple) else (clean_failures,)
    for kind in kinds:
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            raise TypeError("clean_failures takes an exception class, or a tuple of them")
    return kinds


def log_warnings(tool: str, recorded: Recorded) -> None:
    for warning in recorded.warnings:
        _log.warning("run %r of %r: %s", recorded.run, tool, warning)


class _Guard(Struct, eq=False):
    """Decides what to ask and what to record. Its two subclasses only wait for the answers."""

    _execute: Execute
    _admit: Admit
    _clean: ExceptionTypes
    _verdict: Verdict | None = None
    _call: Call | None = None  # which of the request's calls, if it has several
    _outcome: Outcome | None = None
    _result: object = UNSET
    _running: bool = False
    _tool_error: bool = False
    _unused: bool = True
    _outer: "_Guard | None" = None  # whose block this one is in
    recorded: Recorded | None = None  # once the outcome is stored

    __repr__ = object.__repr__  # a struct's own would show the arguments and the result

    @property
    def verdict(self) -> Verdict:
        if self._verdict is None:
            raise RuntimeError("this guard has no verdict until it is entered")
        return self._verdict

    @property
    def result(self) -> Any:
        """Set it, inside the block, to what the tool gave. It is sent only if a rule reads it."""
        return None if self._result is UNSET else self._result

    @result.setter
    def result(self, value: object) -> None:
        if not self._running:
            raise RuntimeError("set the result inside the guard's block")
        self._result = value

    def fail(self) -> None:
        """Declares, inside the block, that the call certainly had no effect."""
        self._declare(Outcome.FAILED)

    def doubt(self, *, tool_error: bool = False) -> None:
        """Declares, inside the block, that the call may or may not have had its effect.

        With `tool_error`, the result is the tool's own error, which a `failsWhen` may judge.
        """
        self._declare(Outcome.UNKNOWN)
        self._tool_error = tool_error

    @property
    def advice(self) -> str:
        """After the block: a sentence to add to the model's error, if it may repeat the call."""
        return f" {SAFE_TO_REPEAT}" if self.recorded and self.recorded.retryable else ""

    def _declare(self, outcome: Outcome) -> None:
        if not self._running:
            raise RuntimeError(
                "declare an outcome inside the guard's block; release() a guard that will not run"
            )
        self._outcome = outcome

    def _claim(self) -> bool:
        """True for the first caller only. `del` tests and clears in one step, so threads agree."""
        try:
            del self._unused
        except AttributeError:
            return False
        return True

    def _known_verdicts(self) -> list[Verdict]:
        """Uses up the guard. Gives its verdict in a list, which is empty before any admission."""
        if not self._claim():
            raise RuntimeError("a guard is good for one run: it was already entered or released")
        return [] if self._verdict is None else [self._verdict]

    def _start(self, verdicts: list[Verdict]) -> Self:
        verdict = self._verdict = verdicts[0]
        annotate_span(verdict)
        if not verdict.allowed:
            raise Refused(verdict)
        self._running, self._outer = True, current_guard.get()
        current_guard.set(self)
        return self

    def _leave(self) -> None:
        current_guard.set(self._outer)  # a token would be tied to the task that entered
        self._running, self._outer = False, None

    def _end(self, error: BaseException | None) -> Outcome:
        self._leave()
        if self._outcome is not None:
            return self._outcome
        if error is None:
            return _SUCCEEDED
        return Outcome.FAILED if isinstance(error, self._clean) else Outcome.UNKNOWN

    def _record_request(self, outcome: Outcome) -> Record:
        admit, verdict = self._admit, self.verdict
        if not verdict.wants_result:
            return Record(admit.toolset, admit.conversation, verdict.run, outcome)
        call = self._call or admit.calls[0]
        ending = partial(
            Record, admit.toolset, admit.conversation, verdict.run, outcome, "", admit.context
        )
        try:
            judged = self._tool_error and outcome is Outcome.UNKNOWN and self._result is not UNSET
            return ending(self._result, call.arguments, call.validated, judged)
        except Exception:  # from the result's own code, as it was encoded
            return ending(UNSET, call.arguments, call.validated)

    def _report(self, recorded: Recorded) -> None:
        self.recorded = recorded
        if recorded.warnings:
            log_warnings(self.verdict.tool, recorded)

    def _report_lost(self, outcome: Outcome, error: Exception) -> None:
        _log.warning(
            "could not record run %r of %r in conversation %r as %s: %s",
            self.verdict.run,
            self.verdict.tool,
            self._admit.conversation,
            outcome.name.lower(),
            error,
        )


class Guard(_Guard):
    """Entering raises `Refused` unless the call may start. Leaving records how it ended.

    An exception records *unknown*, unless it is one of `clean_failures`. If the outcome cannot be
    recorded, that is logged, and the tool's own result or exception stands.
    """

    def __enter__(self) -> Self:
        return self._start(self._known_verdicts() or self._execute(self._admit))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._record(self._end(error))

    def release(self) -> None:
        """Gives back an admitted run that was never entered. Otherwise it does nothing."""
        if self._claim() and self._verdict:
            self._record(Outcome.FAILED)

    def _record(self, outcome: Outcome) -> None:
        try:
            self._report(self._execute(self._record_request(outcome)))
        except Exception as error:
            self._report_lost(outcome, error)


class AsyncGuard(_Guard):
    """`Guard` for `async with`. A cancellation inside the block records *unknown*."""

    async def __aenter__(self) -> Self:
        return self._start(self._known_verdicts() or await self._execute(self._admit))

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._record(self._end(error))

    async def release(self) -> None:
        """Gives back an admitted run that was never entered. Otherwise it does nothing."""
        if self._claim() and self._verdict:
            await self._record(Outcome.FAILED)

    async def _end_as(self, ending: Ending, result: object = UNSET) -> None:
        """For adapters and the proxy, which learn how a call ended from a table in `outcomes`."""
        self._result, self._tool_error = result, ending.tool_error
        await self._record(Outcome(ending.outcome))

    async def _record(self, outcome: Outcome) -> None:
        try:
            self._report(await self._execute(self._record_request(outcome)))
        except Exception as error:
            self._report_lost(outcome, error)
