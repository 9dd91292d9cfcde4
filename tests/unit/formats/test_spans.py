"""OpenTelemetry's spans: each exporter's layout, and each convention's attributes."""

import json

import pytest

from tests.unit.formats import samples
from tests.unit.formats.test_recordings import EXPECTED, each, lines, names, read, turns
from toollatch.authoring import traces
from toollatch.authoring.turns import TraceError
from toollatch.outcomes.table import ERROR

EPOCH = 1_900_000_000


def span(id, start, attributes, parent="", failed=False, trace="t", end=None):
    times = {"start": EPOCH + start, "end": EPOCH + (end or start + 1)}
    ids = {"trace": trace, "id": id, "parent": parent}
    return {**ids, **times, "attributes": attributes, "failed": failed}


def otlp_spans(spans):
    return [
        {
            "traceId": s["trace"],
            "spanId": s["id"],
            "parentSpanId": s["parent"],
            "startTimeUnixNano": str(s["start"] * 10**9),
            "endTimeUnixNano": str(s["end"] * 10**9),
            "attributes": [
                {"key": key, "value": {"stringValue": value}}
                for key, value in s["attributes"].items()
            ],
            "status": {"code": "STATUS_CODE_ERROR"} if s["failed"] else {},
        }
        for s in spans
    ]


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": otlp_spans(spans)}]}]}


def tempo(spans):
    return {"batches": [{"instrumentationLibrarySpans": [{"spans": otlp_spans(spans)}]}]}


def jaeger(spans):
    written = [
        {
            "traceID": s["trace"],
            "spanID": s["id"],
            "references": [{"refType": "CHILD_OF", "spanID": s["parent"]}],
            "startTime": s["start"] * 10**6,
            "duration": (s["end"] - s["start"]) * 10**6,
            "tags": [
                {"key": key, "value": value}
                for key, value in {**s["attributes"], "error": s["failed"]}.items()
            ],
        }
        for s in spans
    ]
    return {"data": [{"traceID": "t", "spans": written}]}


def sdk(spans):
    written = [
        {
            "context": {"trace_id": s["trace"], "span_id": s["id"]},
            "parent": {"span_id": s["parent"]},
            "start_time": s["start"] * 10**9,
            "end_time": s["end"] * 10**9,
            "attributes": s["attributes"],
            "status": {"status_code": "error" if s["failed"] else "ok"},
        }
        for s in spans
    ]
    return {"spans": written}


def phoenix(spans):
    return [
        {
            "context.trace_id": s["trace"],
            "context.span_id": s["id"],
            "parent_id": s["parent"],
            "start_time": s["start"],
            "end_time": s["end"],
            "status_code": "ERROR" if s["failed"] else "OK",
            **{f"attributes.{key}": value for key, value in s["attributes"].items()},
        }
        for s in spans
    ]


EXPORTS = [otlp, tempo, jaeger, sdk, phoenix]
CONVENTIONS = {
    "GenAI": ("gen_ai.tool.name", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"),
    "OpenInference": ("tool.name", "input.value", "output.value"),
    "any-agent": ("gen_ai.tool.name", "gen_ai.tool.args", "gen_ai.output"),
    "ADK": ("gen_ai.tool.name", *(f"gcp.vertex.agent.tool_{k}" for k in ("call_args", "response"))),
}


def tool(name="pay", arguments="{}", result="paid", convention="GenAI", **more):
    values = zip(CONVENTIONS[convention], (name, arguments, result), strict=True)
    return {key: value for key, value in values if value is not None} | more


def model(inputs=(), outputs=()):
    given = {"gen_ai.input.messages": inputs, "gen_ai.output.messages": outputs}
    return {key: json.dumps(messages) for key, messages in given.items()}


def asks(*orders, id="c"):
    parts = [{"type": "tool_call", "id": id, "name": "pay", "arguments": {"n": n}} for n in orders]
    return [{"role": "assistant", "parts": parts}]


def calls(*spans):
    [trace] = read(lines(otlp(spans)))
    return [recorded for turn in trace.turns for recorded in turn.calls]


def orders(*spans):
    return [json.loads(recorded.call.arguments)["n"] for recorded in calls(*spans)]


NUMBERED = {
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "pay",
    "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"n": 7}',
}
SHORT = [span("a", 1, model(outputs=asks(7))), span("b", 2, tool(), "a"), span("c", 3, NUMBERED)]


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("export", [*EXPORTS, lambda spans: {"trace": otlp(spans)}])
def test_every_export_and_convention_gives_the_same_calls(export, convention):
    spans = [
        span(str(n), 2 * n, tool(name, json.dumps(arguments), text, convention), failed=not ok)
        for n, (name, arguments, ok, text) in enumerate(samples.CALLS)
    ]
    assert turns(*read(json.dumps(export(spans[::-1]), indent=1))) == EXPECTED


def test_what_spans_repeat_counts_once():
    messages = each(samples.opentelemetry)
    spans = [span(str(n), 2 * n, model(messages[:n], messages[n : n + 1])) for n in (4, 0, 2)]
    spans.append(span("pay", 10, tool(arguments=None, **{"gen_ai.tool.call.id": "c2"})))
    assert turns(*read(lines(otlp(spans), otlp(spans)))) == EXPECTED


def test_a_call_that_repeats_an_id_and_its_arguments_is_another_call():
    same_id = {"gen_ai.tool.call.id": "c"}
    ran = [span(str(n), n, tool(arguments='{"n": 7}', **same_id)) for n in (2, 4)]
    asked = [span(str(n), n, model(outputs=asks(7))) for n in (1, 3)]
    assert orders(*ran) == orders(*asked) == orders(*asked, *ran) == [7, 7]


def test_a_span_inside_another_of_the_same_call_is_no_second_call():
    client, server = tool(arguments=None), tool(arguments='{"n": 7}')
    assert orders(span("a", 1, client), span("b", 1, {}, "a"), span("c", 1, server, "b")) == [7]
    assert orders(span("a", 1, tool(arguments='{"n": 6}')), span("b", 1, server, "a")) == [6, 7]
    assert orders(span("a", 1, model(outputs=asks(7))), span("b", 1, NUMBERED, "a")) == [7]


@pytest.mark.parametrize(
    "hidden",
    [
        tool(arguments=None, **{"vendor.args": '{"n": 7}'}),
        tool(arguments='{"n": '),
        tool(arguments="__REDACTED__", convention="OpenInference"),
        tool(arguments="{}", result="{}", convention="ADK"),
    ],
)
def test_arguments_that_a_tools_span_lacks_are_the_models_or_unknown(hidden):
    assert calls(span("a", 2, hidden))[0].call.lacks_arguments
    ran = [span(str(n), n, hidden) for n in (3, 4)]
    assert orders(span("m", 1, model(outputs=asks(7, 8))), *ran) == [7, 8]


@pytest.mark.parametrize(
    ("arguments", "result", "more"),
    [
        ({"args": [], "kwargs": {"n": 7}, "sanitize_inputs_outputs": True}, "paid", {}),
        ({"n": 7}, {"type": "tool", "data": {"tool_call_id": "c", "content": "paid"}}, {}),
        ({"n": 7}, {"id": "c", "name": "pay", "response": {"result": "paid"}}, {}),
        ({"n": 7}, {"result": "paid"}, {"gcp.vertex.agent.event_id": "e"}),
    ],
)
def test_a_frameworks_wrapping_is_taken_off(arguments, result, more):
    result = result if isinstance(result, str) else json.dumps(result)
    attributes = tool("pay", json.dumps(arguments), result, "OpenInference", **more)
    assert turns(*read(lines(otlp([span("a", 1, attributes)])))) == [
        [("pay", {"n": 7}, True, "paid")]
    ]


def test_nested_attributes():
    nested = {"tool": {"name": "pay"}, "input": {"value": {"n": 7}}, "output": {"value": "paid"}}
    assert turns(*read(lines(sdk([span("a", 1, nested)])))) == [[("pay", {"n": 7}, True, "paid")]]


def test_adks_summary_of_a_turn_is_no_call():
    assert names(lines(otlp([span("a", 1, tool("(merged tools)")), span("b", 1, tool())]))) == [
        ["pay"]
    ]


def test_an_error_may_be_on_a_part_of_the_call():
    id = {"gen_ai.tool.call.id": "c"}
    assert calls(span("a", 1, tool(**id)), span("b", 1, id, "a", failed=True))[0].ending is ERROR


def test_any_span_of_a_trace_may_name_its_conversation():
    spans = [
        span(id, start, attributes, trace=trace)
        for start, (trace, session) in enumerate([("t", "s"), ("u", "other"), ("v", "s")])
        for id, attributes in (("a", tool()), ("b", {"session.id": session}))
    ]
    found = read(lines(*sdk(spans)["spans"]))
    assert [(trace.id, len(trace.turns)) for trace in found] == [("s", 2), ("other", 1)]


def test_a_trace_with_no_model_and_no_tool_is_no_conversation(monkeypatch):
    monkeypatch.setattr(traces, "MAX_OPEN_CONVERSATIONS", 2)
    others = [span("a", 2, {"http.method": "GET"}, trace=trace) for trace in "uvw"]
    spans = [span("a", 1, tool()), *others, span("b", 3, tool())]
    assert names(lines(*sdk(spans)["spans"])) == [["pay", "pay"]]


def test_a_call_in_a_logs_body_is_not_passed_over():
    body = {"kvlistValue": {"values": [{"key": "tool_calls", "value": [{"id": "secret"}]}]}}
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"timeUnixNano": 1, "body": body}]}]}]}
    with pytest.raises(TraceError, match=r"^r: line 1: .*'tool_calls'"):
        read(lines(logs))
