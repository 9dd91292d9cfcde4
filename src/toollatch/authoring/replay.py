"""What rules would have refused in recorded conversations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from toollatch.api.latch import Latch
from toollatch.authoring.own_refusals import OwnRefusals, tools_over
from toollatch.authoring.turns import RecordedCall, Trace, TraceError, Turn
from toollatch.bounds import MAX_CALLS
from toollatch.core._core import Call
from toollatch.core.answers import Verdict
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument
from toollatch.outcomes.table import FAILED, SUCCEEDED, UNKNOWN
from toollatch.rules import Rerun, Rules, Scope
from toollatch.text import quoted

_OUTCOMES = {outcome.value: outcome for outcome in Outcome}  # calling an enum is slow
_NOW_ALLOWED = "a call that toollatch refused at the time would be allowed; it left no run"
_OUT_OF_ORDER = (
    "a conversation began before one that was played earlier had ended, so a limit with "
    "'scope: toolset' may have counted their calls in another order than they were made"
)


class ReplayOptions(NamedTuple):
    approve: bool = False
    # A refused call did happen, and the model went on from its result, so it joins the history as
    # in shadow mode. With `enforce` it leaves no run, and what rested on it is refused in turn.
    enforce: bool = False
    independent: bool = False  # conversations share none of the toolset's counts
    one_at_a_time: bool = False  # each call of a turn ends before the next is admitted
    user_event: str | None = None  # is recorded at each of the user's messages
    context: dict[str, Any] | None = None  # for calls that were recorded with none
    error_prefix: str = ""  # a result whose text starts with it is a failure


@dataclass(slots=True)
class ReplayedCall:
    recorded: RecordedCall
    call: Call
    verdict: Verdict  # with a `reason`, it would have been refused
    errors: tuple[str, ...] = ()  # of `keep` and `failsWhen`
    notices: tuple[str, ...] = ()


def replay(
    rules: Rules, traces: Iterable[Trace], **options: Any
) -> Iterator[tuple[Trace, list[ReplayedCall]]]:
    """Gives each trace with a verdict for each call. `ReplayOptions` has the keywords."""
    chosen = ReplayOptions(**options)
    player = _Replayer(_with_own_counts(rules) if chosen.independent else rules, chosen)
    with Latch(state="memory", clock=lambda: player.now) as latch:
        latch.register(replace(player.rules, shadow=not chosen.enforce))
        for number, trace in enumerate(traces):
            yield trace, player.play(latch, str(number), trace)


def _with_own_counts(rules: Rules) -> Rules:
    tools = (
        replace(
            tool, limits=tuple(replace(limit, scope=Scope.CONVERSATION) for limit in tool.limits)
        )
        for tool in rules.tools
    )
    return replace(rules, tools=tuple(tools))


class _Replayer:
    def __init__(self, rules: Rules, options: ReplayOptions) -> None:
        self.rules = rules
        self.now = 1e9  # until a recording has a time
        self._latest = 0.0  # the last time of the conversations so far
        self._shares_counts = any(
            limit.scope is Scope.TOOLSET for tool in rules.tools for limit in tool.limits
        )
        self._options = options
        self._own_refusals = OwnRefusals(rules)
        self._names = dict.fromkeys(tool.name for tool in rules.tools)
        self._events = frozenset(tool.name for tool in rules.tools if tool.event)
        if (event := options.user_event) is not None and event not in self._events:
            raise InvalidArgument(f"the manifest has no event called {quoted(event)}")

    def play(self, latch: Latch, id: str, trace: Trace) -> list[ReplayedCall]:
        self.now = trace.start or self.now
        id = f"fork {trace.id}" if trace.is_fork else id
        self._chat = latch.conversation(id, context=trace.context or self._options.context)
        self._trace = trace
        self._replayed: list[ReplayedCall] = []
        self._running: list[ReplayedCall] = []
        for turn in trace.turns:
            self._end_calls(turn.time if trace.timed else None)
            self._advance(turn.time)
            if turn.calls:
                self._turn(turn)
            elif turn.fork:
                self._chat.fork(f"fork {turn.fork}")
            elif self._options.user_event:
                self._chat.record(Call(self._options.user_event))
        self._end_calls()
        self._chat.delete()
        if self._shares_counts and self._replayed and (start := trace.start):
            if start < self._latest:
                self._replayed[0].notices += (_OUT_OF_ORDER,)
            self._latest = max(self._latest, self.now)
        return self._replayed

    def _turn(self, turn: Turn) -> None:
        context = turn.calls[0].context
        size = 1 if self._options.one_at_a_time else MAX_CALLS
        try:
            for kind, grouped in groupby(turn.calls, self._kind):
                calls = list(grouped)
                for start in range(0, len(calls), size):
                    self._start_calls(calls[start : start + size], kind, context)
                    if size == 1:
                        self._end_calls()
        except InvalidArgument as error:
            raise TraceError(f"{turn.calls[0].place}: {error}") from None

    def _kind(self, recorded: RecordedCall) -> str:
        name, result = recorded.call.name, recorded.result
        if not self._trace.by_model and name in self._events:
            return "event"
        if recorded.call.agent is not None and recorded.ending is SUCCEEDED:
            return "call"  # its host would have marked a refusal, and a command may print one
        return "refused" if result and self._own_refusals.holds(name, result) else "call"

    def _start_calls(self, together: list[RecordedCall], kind: str, context: Any) -> None:
        """A call that was refused at the time is judged again, but it never ran."""
        calls = [self._call(recorded) for recorded in together]
        if kind == "event":
            verdicts = [Verdict(call.tool, True) for call in calls]
        else:
            verdicts = self._chat.admit_all(calls, dry_run=kind == "refused", context=context)
        for recorded, call, verdict in zip(together, calls, verdicts, strict=True):
            self._replayed.append(replayed := ReplayedCall(recorded, call, verdict))
            if recorded.call.lacks_arguments:
                replayed.notices = (f"no arguments of {quoted(call.tool)} were recorded",)
            if kind != "refused" and verdict.allowed:
                self._running.append(replayed)
            elif not verdict.reason:
                replayed.notices += (_NOW_ALLOWED,)

    def _end_calls(self, until: float | None = None) -> None:
        """Records the outcomes of those that had ended by then, or of all."""
        running, self._running = self._running, []
        if self._trace.timed:
            running.sort(key=lambda each: each.recorded.ended or 0)
        for each in running:
            in_background = (each.recorded.ending or UNKNOWN).task
            if until and (in_background or (each.recorded.ended or 0) > until):
                self._running.append(each)
                continue
            try:
                self._end(each)
            except InvalidArgument as error:
                raise TraceError(f"{each.recorded.place}: {error}") from None

    def _end(self, replayed: ReplayedCall) -> None:
        recorded, call, verdict = replayed.recorded, replayed.call, replayed.verdict
        self._advance(recorded.ended)
        ending, prefix = recorded.ending or UNKNOWN, self._options.error_prefix
        if prefix and (recorded.result or "").lstrip().startswith(prefix):
            ending = FAILED
        if ending.warning:
            replayed.notices += (ending.warning,)
        outcome = _OUTCOMES[ending.outcome]
        if verdict.run and not verdict.wants_result:
            replayed.errors = self._chat.record(verdict.run, outcome).warnings
            return
        done = self._chat.record(
            verdict.run or call,  # an event has no run
            outcome,
            result=UNSET if recorded.result is None else recorded.result,
            arguments=call.arguments if verdict.run else None,
            validated=call.validated if verdict.run else None,
            tool_error=ending.tool_error and recorded.result is not None,
            context=recorded.context,
        )
        replayed.errors = done.warnings
        if not verdict.run and done.violation is not None:
            replayed.verdict = done.violation

    def _call(self, recorded: RecordedCall) -> Call:
        call, name = recorded.call, recorded.call.name
        if call.built_in and name not in self._names:  # a list has it as `web_search_preview`
            name = next((known for known in self._names if known.startswith(f"{name}_")), name)
        if call.lacks_arguments and _reads_arguments(self.rules, name):
            raise InvalidArgument(
                f"a rule reads the arguments of {quoted(name)}, which were not recorded, were cut "
                "short, or are in a field that is not known"
            )
        return Call(name, call.arguments, self._options.approve or call.approved, call.validated)

    def _advance(self, time: float | None) -> None:
        if time is not None and time > self.now:
            self.now = time


def _reads_arguments(rules: Rules, name: str) -> bool:
    own = {tool.name: tool for tool in tools_over(rules, name)}
    for tool in rules.tools:
        needed = (reference for any_of in tool.prerequisites for reference in any_of)
        for reference in (*needed, *tool.blocked_by, *tool.rerun_after, *tool.undone_by):
            if reference.same and (tool.name in own or reference.tool in own):
                return True
    return any(
        tool.rerun is Rerun.DIFFERENT_PARAMETERS
        or re.search(r"\bargs\b", repr(replace(tool, data="")))
        for tool in own.values()
    )
