"""Makes one conversation of spans, which tell of each call several times over."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import TypeAlias

from toollatch.authoring.turns import (
    STRAY_RESULT,
    Place,
    RecordedCall,
    TraceBuilder,
    TraceError,
    Turn,
)
from toollatch.formats.events import Event, ToolCall, ToolResult, UserMessage, not_by_person
from toollatch.formats.fields import json_object
from toollatch.formats.spans import Span
from toollatch.formats.unread import unknown_form
from toollatch.outcomes.table import ERROR

Placed: TypeAlias = tuple[Span, Place]
_Id: TypeAlias = tuple[str, str]  # a trace's and a span's
_Lineage: TypeAlias = Callable[[Span], list[_Id]]
_REPLACED = ToolCall("", "", "")


def add_spans(builder: TraceBuilder, spans: list[Placed]) -> None:
    """A tool's span says best when a call ran and how it ended. The model's spans add the rest."""
    parents = {(span.trace, span.id): (span.trace, span.parent) for span, _ in spans if span.id}

    def lineage(span: Span) -> list[_Id]:
        """The span and its ancestors."""
        found: dict[_Id, None] = {}
        id = span.trace, span.id
        while id in parents and id not in found:
            found[id], id = None, parents[id]
        return list(found)

    spans = sorted(spans, key=lambda placed: -len(lineage(placed[0])))  # the innermost first
    _add_messages(builder, spans, lineage)
    trace, executed = builder.trace, sorted(_executions(spans, lineage), key=_time)
    if executed:
        _replace_requests([call for turn in trace.turns for call in turn.calls], executed)
        for turn in trace.turns:
            turn.calls = [call for call in turn.calls if call.call is not _REPLACED]
        trace.turns += (Turn([call], call.call.time) for call in executed)
        trace.notices = [notice for notice in trace.notices if notice[0] != STRAY_RESULT]
    trace.timed = True
    for span, place in spans if not any(turn.calls for turn in trace.turns) else ():
        if span.unread:
            raise TraceError(f"{place}: {unknown_form(span.unread)}")


def _add_messages(builder: TraceBuilder, spans: list[Placed], lineage: _Lineage) -> None:
    """Adds each message once. An outer span repeats its children's output, and input is history."""
    given_inside: defaultdict[_Id, set[object]] = defaultdict(set)
    said = []
    for span, place in spans:
        repeated = given_inside[span.trace, span.id]
        said.append((span, place, [e for e in span.outputs if _identity(e) not in repeated]))
        for id in lineage(span) if span.outputs else ():
            given_inside[id].update(map(_identity, span.outputs))
    seen: Counter[object] = Counter()
    begun = set()  # traces
    of_tools = {(span.trace, span.id) for span, _ in spans if span.execution}
    for span, place, outputs in sorted(said, key=lambda each: each[0].end):
        occurrences: Counter[object] = Counter()
        # After a trace's first request, a new prompt may be a sub-agent's or a framework's.
        in_doubt = span.trace in begun or not of_tools.isdisjoint(lineage(span))
        for event in map(not_by_person, span.inputs) if in_doubt else span.inputs:
            occurrences[key := _identity(event)] += 1
            if occurrences[key] > seen[key]:
                seen[key] += 1
                # ADK numbers a call and its result apart, so that only their order pairs them.
                if isinstance(event, ToolResult) and not builder.knows(event.id):
                    builder.add([event._replace(id="")], place)
                else:
                    builder.add([event], place)
        if span.inputs or span.outputs:
            begun.add(span.trace)
        if outputs:
            seen.update(map(_identity, outputs))
            builder.end_turn()
            builder.add(map(not_by_person, outputs), place)


def _executions(spans: list[Placed], lineage: _Lineage) -> Iterator[RecordedCall]:
    """A server's span inside its client's is the same call, and so is a span exported twice."""
    seen: dict[_Id, RecordedCall] = {}
    failed = {
        ((span.trace, span.parent), span.failed_call) for span, _ in spans if span.failed_call
    }
    for span, place in sorted(spans, key=lambda placed: len(lineage(placed[0]))):
        if span.execution:
            call, result = span.execution
            outer = next((seen[id] for id in lineage(span) if id in seen), None)
            if outer and outer.call.name == call.name and outer.call.lacks_arguments:
                outer.call = _with_arguments(outer.call, call)
            elif not outer or _identity(outer.call) != _identity(_with_arguments(call, outer.call)):
                seen[span.trace, span.id] = recorded = RecordedCall(call, place)
                part_failed = ((span.trace, span.id), call.id) in failed
                recorded.end(result._replace(ending=ERROR) if part_failed else result)
                yield recorded


def _replace_requests(requested: list[RecordedCall], executed: list[RecordedCall]) -> None:
    """Pairs each execution with the model's latest call that has its id, arguments or name."""
    keys: tuple[Callable[[ToolCall], object], ...] = (
        lambda call: (call.name, call.id or object()),
        _identity,
        lambda call: call.name,
    )
    for key in keys:
        candidates = defaultdict(list)
        for request in requested:
            candidates[key(request.call)].append(request)
        unpaired = []
        for execution in executed:
            if not (found := candidates.get(key(execution.call))):
                unpaired.append(execution)
                continue
            latest = found[max(bisect_right(found, _time(execution), key=_time) - 1, 0)]
            request = found.pop(bisect_left(found, _time(latest), key=_time))  # its turn's first
            execution.call = _with_arguments(execution.call, request.call)
            execution.result = request.result if execution.result is None else execution.result
            request.call = _REPLACED
        executed = unpaired


def _time(recorded: RecordedCall) -> float:
    return recorded.call.time or 0


def _with_arguments(call: ToolCall, other: ToolCall) -> ToolCall:
    if not call.lacks_arguments:
        return call
    return call._replace(arguments=other.arguments, lacks_arguments=other.lacks_arguments)


def _identity(event: Event) -> object:
    """Frameworks make up, drop and reuse the ids of calls, so those do not tell them apart."""
    if isinstance(event, ToolCall):
        return event.name, json.dumps(json_object(event.arguments or "{}"), sort_keys=True)
    if isinstance(event, ToolResult):
        return event.id, event.name, event.text
    return (
        json.dumps(event.content, sort_keys=True) if isinstance(event, UserMessage) else event.text
    )
