"""What rules would have refused in recorded conversations."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from toollatch.api.latch import Latch
from toollatch.authoring.traces import TraceError
from toollatch.authoring.turns import RecordedCall, Trace, Turn
from toollatch.bounds import MAX_CALLS
from toollatch.core.answers import Verdict
from toollatch.core.arguments.call import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import InvalidArgument
from toollatch.rules import Rules, Scope
from toollatch.text import quoted

_MAX_WARNINGS = 100  # different ones


class Replayed(NamedTuple):
    recorded: RecordedCall
    verdict: Verdict  # with a `reason`, it would have been refused
    warnings: tuple[str, ...] = ()  # of `keep` and `failsWhen`


class Example(NamedTuple):
    """Where to find a call. It holds no arguments."""

    conversation: str
    line: int
    call: int  # from 1
    tools: tuple[str, ...]
    message: str
    rule: str
    cause: str


@dataclass
class Summary:
    examples_kept: int
    conversations: int = 0
    conversations_refused: int = 0
    conversations_without_times: int = 0
    calls: int = 0
    calls_without_result: int = 0
    stray_results: int = 0
    refusals: Counter[tuple[str, Reason]] = field(default_factory=Counter)
    examples: dict[tuple[str, Reason], list[Example]] = field(default_factory=dict)
    # Expressions that gave no answer, whether they judged a call or read its result.
    errors: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, Example] = field(default_factory=dict)

    def add(self, trace: Trace, calls: list[Replayed]) -> None:
        self.conversations += 1
        self.conversations_refused += any(call.verdict.reason for call in calls)
        self.conversations_without_times += bool(calls) and not any(
            call.recorded.call.time for call in calls
        )
        self.calls += len(calls)
        self.stray_results += trace.stray_results
        for number, (recorded, verdict, warnings) in enumerate(calls, 1):
            self.calls_without_result += recorded.outcome is None
            if not (verdict.reason or warnings):
                continue
            said = (verdict.tools, verdict.message, verdict.rule, verdict.cause)
            example = Example(trace.id, recorded.line, number, *said)
            if verdict.reason:
                kind = (verdict.tool, verdict.reason)
                self.refusals[kind] += 1
                if len(kept := self.examples.setdefault(kind, [])) < self.examples_kept:
                    kept.append(example)
            for error in (
                (f"{verdict.rule}: {verdict.cause}", *warnings) if verdict.cause else warnings
            ):
                if error in self.errors or len(self.errors) < _MAX_WARNINGS:
                    self.errors[error] += 1
                    self.first_errors.setdefault(error, example)


def replay(
    rules: Rules,
    traces: Iterable[Trace],
    *,
    approve: bool = False,
    enforce: bool = False,
    independent: bool = False,
    user_event: str | None = None,
    context: dict[str, Any] | None = None,
) -> Iterator[tuple[Trace, list[Replayed]]]:
    """Gives each trace with a verdict for each call.

    A refused call did happen, and the model went on from its result, so it joins the history as
    in shadow mode. With `enforce` it leaves no run, and what rested on it is refused in turn.
    Conversations share the toolset's counts, unless they are `independent`. `user_event` is
    recorded at each of the user's messages. `context` is for calls that were recorded with none.
    """
    player = _Player(
        _with_own_counts(rules) if independent else rules, approve, user_event, context
    )
    with Latch(state="memory", clock=lambda: player.now) as latch:
        latch.register(replace(player.rules, shadow=not enforce))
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


class _Player:
    def __init__(
        self, rules: Rules, approve: bool, user_event: str | None, context: dict[str, Any] | None
    ) -> None:
        self.rules = rules
        self.now = 1e9  # until a recording has a time
        self._approve = approve
        self._user_event = user_event
        self._context = context
        self._names = dict.fromkeys(tool.name for tool in rules.tools)
        self._events = frozenset(tool.name for tool in rules.tools if tool.event)
        if user_event is not None and user_event not in self._events:
            raise InvalidArgument(f"the manifest has no event called {quoted(user_event)}")

    def play(self, latch: Latch, id: str, trace: Trace) -> list[Replayed]:
        self.now = next((turn.time for turn in trace.turns if turn.time), self.now)
        self._chat = latch.conversation(id, context=trace.context or self._context)
        events = frozenset() if trace.by_model else self._events
        replayed: list[Replayed] = []
        for turn in trace.turns:
            self._advance(turn.time)
            if turn.calls:
                try:
                    replayed += self._turn(turn, events)
                except InvalidArgument as error:
                    raise TraceError(f"line {turn.calls[0].line}: {error}") from None
            elif self._user_event:
                self._chat.record(Call(self._user_event))
        self._chat.delete()
        return replayed

    def _turn(self, turn: Turn, events: frozenset[str]) -> Iterator[Replayed]:
        """Admits the calls together, and then records them and the events in order."""
        calls = [self._call(recorded) for recorded in turn.calls]
        asked = [call for call in calls if call.tool not in events]
        context = turn.calls[0].context
        admitted: list[Verdict] = []
        for start in range(0, len(asked), MAX_CALLS):
            admitted += self._chat.admit_all(asked[start : start + MAX_CALLS], context=context)
        verdicts = iter(admitted)
        for recorded, call in zip(turn.calls, calls, strict=True):
            self._advance(recorded.ended)
            outcome = recorded.outcome or Outcome.UNKNOWN
            result = UNSET if recorded.result is None else recorded.result
            if call.tool in events:
                done = self._chat.record(call, outcome, result=result, context=context)
                verdict = Verdict(call.tool, True) if done.violation is None else done.violation
            elif not (verdict := next(verdicts)).allowed:
                yield Replayed(recorded, verdict)
                continue
            elif verdict.wants_result:
                done = self._chat.record(
                    verdict.run, outcome, result=result, arguments=call.arguments, context=context
                )
            else:
                done = self._chat.record(verdict.run, outcome)
            yield Replayed(recorded, verdict, done.warnings)

    def _call(self, recorded: RecordedCall) -> Call:
        call, name = recorded.call, recorded.call.name
        if call.built_in and name not in self._names:  # a list has it as `web_search_preview`
            name = next((known for known in self._names if known.startswith(f"{name}_")), name)
        return Call(name, call.arguments, self._approve or call.approved)

    def _advance(self, time: float | None) -> None:
        if time is not None and time > self.now:
            self.now = time
