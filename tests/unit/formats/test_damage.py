"""Whatever stands in a field, a reader answers or raises its own error."""

import copy
import io
import json
from contextlib import suppress

import pytest

from tests.unit.formats import samples, test_agent_logs, test_spans
from tests.unit.formats.test_tool_lists import LISTS, TOOLS, allowed, calling
from toollatch import InvalidArgument, Latch
from toollatch.authoring.replay import replay
from toollatch.authoring.traces import read_traces
from toollatch.authoring.turns import TraceError
from toollatch.manifest import load

ODD = [None, True, 1e308, 10**400, "", "\ud800", [], [[]], [None], {}, {"a": []}, [{}]]
RULES = load(
    [{"name": "look", "keep": {"a": "result"}}, {"name": "pay", "rerun": "disabled"}]
).rules
TIMED = {"timestamp": "2030-01-01T00:00:00Z"}
RECORDS = {
    **{f.__name__: samples.each(f, samples.CALLS[1:2]) for f in samples.MESSAGES},
    "plain": {"context": {}, "calls": [{"tool": "look", "result": 1, "turn": 1, "time": 5}]},
    "reply": {"messages": [], "choices": [{"message": {"role": "user", **TIMED}}], **TIMED},
    **{write.__name__: write(test_spans.SHORT) for write in test_spans.EXPORTS},
    **test_agent_logs.SHORT,
}
CHOICES = [{"type": "allowed_tools", **allowed("look")}, calling("look"), {"tool": {"name": "a"}}]
REQUESTS = [write(TOOLS) for write in LISTS.values()]
REQUESTS += [{"tools": TOOLS, "tool_choice": choice} for choice in CHOICES]


def damaged(value):
    """Each copy of the value with one thing in it replaced."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        for replacement in (*ODD, *damaged(value[key])):
            changed = copy.copy(value)
            changed[key] = replacement
            yield changed


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_a_damaged_recording(record):
    traces = []
    for variant in damaged(record):
        with suppress(TraceError):
            traces += read_traces([("r", io.BytesIO(json.dumps(variant).encode()))])
    assert traces
    remaining = iter(traces)
    for _ in traces:  # an error ends a replay, and the next goes on from there
        with suppress(TraceError):
            list(replay(RULES, remaining))
            break


@pytest.mark.parametrize("tools", REQUESTS)
def test_a_damaged_tool_list(tools):
    with Latch(TOOLS, state="memory") as latch:
        for variant in damaged(tools):
            with suppress(InvalidArgument):
                latch.conversation("c").filter(variant)
            with suppress(InvalidArgument):
                load(variant)
