"""Puts a recorded conversation's calls into turns, and gives each call its result."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toollatch.core.wording import SAFE_TO_REPEAT
from toollatch.errors import LatchError
from toollatch.formats.events import Event, Notice, ToolCall, ToolResult, UserMessage
from toollatch.outcomes import mcp
from toollatch.outcomes.table import ERROR, FAILED, SUCCEEDED, UNKNOWN, Ending, ending_in

STRAY_RESULT = "a result answered no call that was recorded; does a conversation lack its start?"
# The outcome tables are slow. A result that is not marked as an error is looked up in them only
# if it starts with one of these, or with the tool's name.
_ERRORS = ("Error", "An error", "Tool '", "Invalid ", "MCP error")


class TraceError(LatchError):
    """A record cannot be read or replayed. The text names its file and line."""


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}: line {self.line}"


@dataclass(slots=True)
class RecordedCall:
    call: ToolCall
    place: Place
    ending: Ending | None = None  # until its result is seen
    result: str | None = None
    ended: float | None = None
    context: dict[str, Any] | None = None

    def end(self, result: ToolResult) -> None:
        self.ending, self.result, self.ended = result.ending, result.text, result.time
        told, tool = result.text or "", self.call.name
        suspect = result.ending is SUCCEEDED and told.startswith((tool, *_ERRORS))
        if self.call.agent is None and SAFE_TO_REPEAT in told:  # adapters say so only in doubt
            self.ending = UNKNOWN
        elif self.call.agent is None and (suspect or result.ending is ERROR):
            self.ending = _ending_in_words(tool, told, marked=not suspect)


@dataclass(slots=True)
class Turn:
    """Calls that were made together, or else a user's message, or the making of a fork."""

    calls: list[RecordedCall]
    time: float | None = None
    message: tuple[UserMessage, Place] | None = None
    fork: str = ""  # the id of the trace that goes on from here

    @property
    def made(self) -> float:
        """When it was written down, which may be before its calls could start."""
        return (self.calls[0].call.time if self.calls else self.time) or 0


@dataclass(slots=True)
class Trace:
    id: str
    turns: list[Turn] = field(default_factory=list)
    context: dict[str, Any] | None = None
    by_model: bool = True  # in the plain form, the host's own events may be among the calls
    timed: bool = False  # its times are exact, so a call may outlast later turns
    is_fork: bool = False  # it goes on from a `Turn.fork` of an earlier trace
    notices: list[tuple[str, Place]] = field(default_factory=list)

    @property
    def start(self) -> float | None:
        return next((turn.time for turn in self.turns if turn.time), None)


class TraceBuilder:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._turn_is_open = False  # the latest calls have no result yet, so more may join
        self._waiting: defaultdict[tuple[str, str], deque[RecordedCall]] = defaultdict(deque)
        self._keys_in_turn: set[tuple[str, str]] = set()
        self._task_ends: dict[str, ToolResult] = {}  # they may be read before their calls

    def add(self, events: Iterable[Event], place: Place) -> None:
        for event in events:
            if isinstance(event, ToolCall):
                self._called(RecordedCall(event, place))
            elif isinstance(event, ToolResult) and event.of_task:
                earlier = self._task_ends.get(event.id)
                if not earlier or earlier.ending is not SUCCEEDED:  # a sub-agent may go on
                    self._task_ends[event.id] = event
            elif isinstance(event, ToolResult):
                self._answered(event, place)
            elif isinstance(event, Notice):
                self.trace.notices.append((event.text, place))
            else:
                self.trace.turns.append(Turn([], event.time, (event, place)))
                self.end_turn()

    def knows(self, id: str) -> bool:
        return ("id", id) in self._waiting

    def end_turn(self) -> None:
        self._turn_is_open = False

    def finish(self) -> Trace:
        """Puts timed turns in order, and so a session's sub-agents among its own calls."""
        if (trace := self.trace).timed:
            time = trace.start
            for turn in trace.turns:
                time = turn.time = turn.time or time
                for recorded in turn.calls:
                    if recorded.ending and (end := self._task_ends.get(recorded.ending.task)):
                        recorded.end(end)
            trace.turns = [turn for turn in trace.turns if turn.calls or turn.message]
            trace.turns.sort(key=lambda turn: turn.time or 0)
        return trace

    def _called(self, recorded: RecordedCall) -> None:
        call = recorded.call
        if not self._turn_is_open or self.trace.timed:  # a host starts each call by itself
            self.trace.turns.append(Turn([], call.time))
        if not self._turn_is_open:
            self._turn_is_open = True
            self._keys_in_turn.clear()
        self.trace.turns[-1].calls.append(recorded)
        for key in (("id", call.id), ("name", call.name), ("name", "")):
            # Providers reuse ids, so a result belongs to the latest turn that used its id.
            if key not in self._keys_in_turn:
                self._keys_in_turn.add(key)
                self._waiting[key].clear()
            self._waiting[key].append(recorded)

    def _answered(self, result: ToolResult, place: Place) -> None:
        self._turn_is_open = False
        by_id = bool(result.id) and self.knows(result.id)
        waiting = self._waiting.get(("id", result.id) if by_id else ("name", result.name), deque())
        while waiting and waiting[0].ending:
            waiting.popleft()
        # A match by name will not do if both have ids, and those differ.
        if not waiting or (not by_id and result.id and waiting[0].call.id):
            self.trace.notices += [] if by_id else [(STRAY_RESULT, place)]
            return
        if waiting[0].call.agent is not None:
            self._host_answered(waiting[0], result)
        waiting[0].end(result)

    def _host_answered(self, recorded: RecordedCall, result: ToolResult) -> None:
        """Moves the start of each call that had to wait for this one to the time of its result."""
        call = recorded.call
        for turn in reversed(self.trace.turns):
            for later in turn.calls:
                if later is recorded:
                    if result.ending is None:
                        turn.calls.clear()
                        text = f"the host turned a call of {call.name!r} down before its hook"
                        self.trace.notices.append((text, recorded.place))
                    return
                waits = later.call.agent == call.agent and (call.exclusive or later.call.exclusive)
                if waits and not later.ending:
                    turn.time = result.time or turn.time


def _ending_in_words(tool: str, text: str, marked: bool) -> Ending:
    """Of an error, a recording has only the text. Some formats do not mark it as one."""
    report = {"tool": tool, "text": text}
    as_mcp = mcp.ending_of_value(tool, {"isError": True, "content": [{"text": text}]})
    if FAILED in (as_mcp, ending_in("frameworks", report)):
        return FAILED
    ending = ending_in("recordings", report)
    return as_mcp if marked and ending is SUCCEEDED else ending
