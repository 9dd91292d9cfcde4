"""What rules would have refused in recorded conversations."""

import heapq
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from toollatch.api.latch import Latch
from toollatch.authoring.own_refusals import OwnRefusals, tools_over
from toollatch.authoring.turns import Place, RecordedCall, Trace, TraceError, Turn
from toollatch.bounds import MAX_CALLS
from toollatch.core._core import Call
from toollatch.core.answers import Verdict
from toollatch.core.kinds import Outcome
from toollatch.errors import InvalidArgument
from toollatch.formats.events import UserMessage
from toollatch.outcomes.table import FAILED, SUCCEEDED, UNKNOWN
from toollatch.rules import Rerun, Rules, Scope, Tool
from toollatch.text import quoted

_NOW_ALLOWED = "a call that toollatch refused at the time would be allowed; it left no run"
_NO_TIMES = "a conversation had no recorded times, so no validFor, rerunWindow or window ran out"
_NOT_THE_PERSONS = "a prompt was left out, since it has no words that are surely the person's"


class ReplayOptions(NamedTuple):
    approve: bool = False
    # A refused call did happen, and the model went on from its result, so it joins the history as
    # in shadow mode. With `enforce` it leaves no run, and what rested on it is refused in turn.
    enforce: bool = False
    independent: bool = False  # conversations share none of the toolset's counts
    one_at_a_time: bool = False  # each call of a turn ends before the next is admitted
    user_event: str | None = None  # is recorded at each of the user's messages
    context: dict[str, Any] | str | None = None  # for calls that were recorded with none
    error_prefix: str = ""  # a result whose text starts with it is a failure


@dataclass(slots=True)
class ReplayedCall:
    recorded: RecordedCall
    call: Call
    verdict: Verdict  # with a `reason`, it would have been refused
    errors: tuple[str, ...] = ()  # of `keep` and `failsWhen`
    notices: tuple[str, ...] = ()
    shadowed: bool = False  # the verdict's rule is a shadow group's, and so refuses nothing


def replay(
    rules: Rules, traces: Iterable[Trace], **options: Any
) -> Iterator[tuple[Trace, list[ReplayedCall]]]:
    """Gives each trace with a verdict for each call. `ReplayOptions` has the keywords."""
    chosen = ReplayOptions(**options)
    rules = replace(rules, tools=tuple(_as_replayed(tool, chosen) for tool in rules.tools))
    shares = any(limit.scope is Scope.TOOLSET for tool in rules.tools for limit in tool.limits)
    sidecar = _SimulatedSidecar(rules, chosen)
    with sidecar.latch:
        interleaved = []  # conversations that share counts, and so depend on each other's times
        for number, trace in enumerate(traces):
            player = _Player(sidecar, f"fork {trace.id}" if trace.is_fork else str(number), trace)
            if shares and trace.start:
                interleaved.append(player)
            else:
                yield from sidecar.play([player])
        yield from sidecar.play(interleaved)


def changed_verdicts(old: Rules, new: Rules, traces: list[Trace]) -> Iterator[tuple[bool, str]]:
    """For each call that only one of them refuses: whether that is `old`, and by which rule."""
    before = {id(trace): calls for trace, calls in replay(old, traces)}
    for trace, calls in replay(new, traces):
        for was, now in zip(before[id(trace)], calls, strict=True):
            refusals = [one for one in (was, now) if one.verdict.reason and not one.shadowed]
            if len(refusals) == 1:
                yield refusals[0] is was, refusals[0].verdict.rule or "unlisted"


def _as_replayed(tool: Tool, options: ReplayOptions) -> Tool:
    """No operator is at hand, so an approval that is recorded or assumed counts for theirs too."""
    own = tuple(replace(limit, scope=Scope.CONVERSATION) for limit in tool.limits)
    return replace(tool, operator_within=None, limits=own if options.independent else tool.limits)


class _SimulatedSidecar:
    """The rules, on the recordings' clock."""

    def __init__(self, rules: Rules, options: ReplayOptions) -> None:
        self.rules, self.options = rules, options
        self.now = 1e9  # until a recording has a time
        self.own_refusals = OwnRefusals(rules)
        self.names = dict.fromkeys(tool.name for tool in rules.tools)
        self.events = frozenset(tool.name for tool in rules.tools if tool.event)
        self.reads_time = any(
            tool.valid_for or tool.rerun_window or any(limit.window for limit in tool.limits)
            for tool in rules.tools
        )
        self._shadow_groups = {tool.name for tool in rules.tools if tool.shadow}
        if (event := options.user_event) is not None and event not in self.events:
            raise InvalidArgument(f"the manifest has no event called {quoted(event)}")
        self.latch = Latch(state="memory", clock=lambda: self.now)
        self.latch.register(replace(rules, shadow=not options.enforce))

    def play(self, players: "list[_Player]") -> list[tuple[Trace, list[ReplayedCall]]]:
        """All their steps, in order of time."""
        self.now = min((player.trace.start or self.now for player in players), default=self.now)
        self.advance(heapq.merge(*(player.steps() for player in players)))
        return [(player.trace, player.replayed) for player in players]

    def only_reports(self, rule: str) -> bool:
        """A rule is named by its entry, a dot and its key. Either may have dots of its own."""
        while self._shadow_groups and (rule := rule.rpartition(".")[0]):
            if rule in self.names:
                return rule in self._shadow_groups
        return False

    def advance(self, times: Iterable[float]) -> None:
        for time in times:
            self.now = max(self.now, time)


class _Player:
    """Plays one conversation. Its generators yield each step's time, and then take the step."""

    def __init__(self, sidecar: _SimulatedSidecar, id: str, trace: Trace) -> None:
        self.trace, self._sidecar, self._options = trace, sidecar, sidecar.options
        self._chat = sidecar.latch.conversation(id, context=trace.context or self._options.context)
        self.replayed: list[ReplayedCall] = []
        self._running: list[ReplayedCall] = []

    def steps(self) -> Iterator[float]:
        yield self.trace.start or 0
        for turn in self.trace.turns:
            yield from self._end_calls(turn.time if self.trace.timed else None)
            yield turn.time or 0
            if turn.calls:
                self._turn(turn)
            elif turn.fork:
                self._chat.fork(f"fork {turn.fork}")
            elif turn.message:
                self._message(*turn.message)
        yield from self._end_calls()
        self._chat.delete()
        calls = [each.recorded for each in self.replayed]
        if self._sidecar.reads_time and calls and not any(each.call.time for each in calls):
            self.trace.notices.append((_NO_TIMES, calls[0].place))

    def _message(self, message: UserMessage, place: Place) -> None:
        event, named = self._sidecar.rules.user_event, self._options.user_event
        if named and named != event:
            self._chat.record(Call(named))
        if event and message.words is None:
            self.trace.notices.append((_NOT_THE_PERSONS, place))
        elif event:
            warnings = self._chat.record(Call(event), result=message.words).warnings
            self.trace.notices += ((warning, place) for warning in warnings)

    def _turn(self, turn: Turn) -> None:
        context = turn.calls[0].context
        size = 1 if self._options.one_at_a_time else MAX_CALLS
        try:
            for kind, grouped in groupby(turn.calls, self._kind):
                calls = list(grouped)
                for start in range(0, len(calls), size):
                    self._start_calls(calls[start : start + size], kind, context)
                    if size == 1:
                        self._sidecar.advance(self._end_calls())
        except InvalidArgument as error:
            raise TraceError(f"{turn.calls[0].place}: {error}") from None

    def _kind(self, recorded: RecordedCall) -> str:
        name, result = recorded.call.name, recorded.result
        if not self.trace.by_model and name in self._sidecar.events:
            return "event"
        if recorded.call.agent is not None and recorded.ending is SUCCEEDED:
            return "call"  # its host would have marked a refusal, and a command may print one
        return "refused" if result and self._sidecar.own_refusals.holds(name, result) else "call"

    def _start_calls(self, together: list[RecordedCall], kind: str, context: Any) -> None:
        """A call that was refused at the time is judged again, but it never ran."""
        calls = [self._call(recorded) for recorded in together]
        if kind == "event":
            verdicts = [Verdict(call.tool, True) for call in calls]
        else:
            verdicts = self._chat.admit_all(calls, dry_run=kind == "refused", context=context)
        for recorded, call, verdict in zip(together, calls, verdicts, strict=True):
            self.replayed.append(replayed := ReplayedCall(recorded, call, verdict))
            replayed.shadowed = self._sidecar.only_reports(verdict.rule)
            if recorded.call.lacks_arguments:
                replayed.notices = (f"no arguments of {quoted(call.tool)} were recorded",)
            if kind != "refused" and verdict.allowed:
                self._running.append(replayed)
            elif not verdict.reason or replayed.shadowed:
                replayed.notices += (_NOW_ALLOWED,)

    def _end_calls(self, until: float | None = None) -> Iterator[float]:
        """Records the outcomes of those that had ended by then, or of all."""
        running, self._running = self._running, []
        if self.trace.timed:
            running.sort(key=lambda each: each.recorded.ended or 0)
        for each in running:
            in_background = (each.recorded.ending or UNKNOWN).task
            if until and (in_background or (each.recorded.ended or 0) > until):
                self._running.append(each)
                continue
            yield each.recorded.ended or 0
            try:
                self._end(each)
            except InvalidArgument as error:
                raise TraceError(f"{each.recorded.place}: {error}") from None

    def _end(self, replayed: ReplayedCall) -> None:
        recorded, call, verdict = replayed.recorded, replayed.call, replayed.verdict
        ending, prefix = recorded.ending or UNKNOWN, self._options.error_prefix
        if prefix and (recorded.result or "").lstrip().startswith(prefix):
            ending = FAILED
        if ending.warning:
            replayed.notices += (ending.warning,)
        is_read = recorded.result is not None and (verdict.wants_result or not verdict.run)
        done = self._chat.record(
            verdict.run or call,  # an event has no run
            Outcome(ending.outcome),
            result=recorded.result if is_read else UNSET,
            arguments=call.arguments if verdict.wants_result else None,
            validated=call.validated if verdict.wants_result else None,
            tool_error=ending.tool_error and is_read,
            context=recorded.context,
        )
        replayed.errors = done.warnings
        if not verdict.run and done.violation is not None:
            replayed.verdict = done.violation

    def _call(self, recorded: RecordedCall) -> Call:
        call, name, names = recorded.call, recorded.call.name, self._sidecar.names
        if call.built_in and name not in names:  # a list has it as `web_search_preview`
            name = next((known for known in names if known.startswith(f"{name}_")), name)
        if call.lacks_arguments and _reads_arguments(self._sidecar.rules, name):
            raise InvalidArgument(
                f"a rule reads the arguments of {quoted(name)}, which were not recorded, were cut "
                "short, or are in a field that is not known"
            )
        approved = self._options.approve or call.approved
        sends_key = call.agent is None  # a coding agent's hook cannot
        return Call(name, call.arguments, approved, call.validated, sends_key=sends_key)


def _reads_arguments(rules: Rules, name: str) -> bool:
    own = {tool.name: tool for tool in tools_over(rules, name)}
    for tool in rules.tools:
        needed = (reference for any_of in tool.prerequisites for reference in any_of)
        for reference in (*needed, *tool.blocked_by, *tool.rerun_after, *tool.undone_by):
            if reference.same and (tool.name in own or reference.tool in own):
                return True
    written = repr([replace(tool, data="") for tool in own.values()])
    for _ in rules.define:  # one may use another
        used = [each for each in rules.define if re.search(rf"\b{each.name}\b", written)]
        written += repr(used)
    compares = any(tool.rerun is Rerun.DIFFERENT_PARAMETERS for tool in own.values())
    return compares or bool(re.search(r"\bargs\b", written))
