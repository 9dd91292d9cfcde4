"""What rules would have refused in recorded conversations."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from toollatch.api.conversation import Conversation
from toollatch.api.latch import Latch
from toollatch.authoring.traces import RecordedCall, Trace
from toollatch.bounds import MAX_CALLS
from toollatch.core.answers import Verdict
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import InvalidArgument
from toollatch.rules import Rules
from toollatch.text import quoted


class Example(NamedTuple):
    """Where to find a refused call. It holds no arguments."""

    conversation: str
    line: int
    call: int  # from 1
    tools: tuple[str, ...]
    message: str


@dataclass
class Summary:
    examples_kept: int
    conversations: int = 0
    conversations_refused: int = 0
    calls: int = 0
    calls_without_result: int = 0
    refusals: Counter[tuple[str, Reason]] = field(default_factory=Counter)
    examples: dict[tuple[str, Reason], list[Example]] = field(default_factory=dict)

    def add(self, trace: Trace, verdicts: list[Verdict]) -> None:
        self.conversations += 1
        self.conversations_refused += any(verdict.reason for verdict in verdicts)
        self.calls += len(verdicts)
        self.calls_without_result += sum(
            recorded.outcome is Outcome.UNKNOWN for turn in trace.turns for recorded in turn
        )
        for number, verdict in enumerate(verdicts, 1):
            if verdict.reason:
                kind = (verdict.tool, verdict.reason)
                self.refusals[kind] += 1
                if len(kept := self.examples.setdefault(kind, [])) < self.examples_kept:
                    kept.append(
                        Example(trace.id, trace.line, number, verdict.tools, verdict.message)
                    )


def replay(
    rules: Rules,
    traces: Iterable[Trace],
    *,
    approve: bool = False,
    enforce: bool = False,
    user_event: str | None = None,
) -> Iterator[tuple[Trace, list[Verdict]]]:
    """Gives each trace with a verdict for each call. One with a `reason` would have been refused.

    A refused call did happen, and the model went on from its result, so it joins the history as
    in shadow mode. With `enforce` it leaves no run, and what rested on it is refused in turn.
    `user_event` is recorded at each of the user's messages. No time passes.
    """
    events = frozenset(tool.name for tool in rules.tools if tool.event)
    if user_event is not None and user_event not in events:
        raise InvalidArgument(f"the manifest has no event called {quoted(user_event)}")
    with Latch(state="memory", clock=lambda: 1e9) as latch:
        latch.register(msgspec.structs.replace(rules, shadow=not enforce))
        chat = latch.conversation("replay")
        for trace in traces:
            verdicts: list[Verdict] = []
            for turn in trace.turns:
                if turn:
                    verdicts += _play(
                        chat, turn, frozenset() if trace.by_model else events, approve
                    )
                elif user_event:
                    chat.record(Call(user_event))
            chat.delete()
            yield trace, verdicts


def _play(
    chat: Conversation, turn: list[RecordedCall], events: frozenset[str], approve: bool
) -> Iterator[Verdict]:
    """Admits a turn's calls together, and then records them and its events in order."""
    calls = [
        Call(call.tool, call.arguments, approve or call.approved)
        for call in (recorded.call for recorded in turn)
        if call.tool not in events
    ]
    admitted: list[Verdict] = []
    for start in range(0, len(calls), MAX_CALLS):
        admitted += chat.admit_all(calls[start : start + MAX_CALLS])
    verdicts = iter(admitted)
    for recorded in turn:
        if recorded.call.tool in events:
            violation = chat.record(recorded.call, recorded.outcome).violation
            yield Verdict(recorded.call.tool, True) if violation is None else violation
        else:
            verdict = next(verdicts)
            if verdict.allowed:
                chat.record(verdict.run, recorded.outcome)
            yield verdict
