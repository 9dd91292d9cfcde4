import io
import json
import tracemalloc

import pytest

from tests.unit.formats import samples
from tests.unit.formats.samples import CALLS, MESSAGES, each
from toollatch.authoring import json_records, traces
from toollatch.authoring.traces import read_traces
from toollatch.authoring.turns import TraceError
from toollatch.formats.fields import seconds
from toollatch.outcomes.table import ERROR, FAILED, SUCCEEDED, UNKNOWN

EXPECTED = [[(name, arguments, ok, text if ok else None)] for name, arguments, ok, text in CALLS]
OK = {SUCCEEDED: True, ERROR: False, None: None}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(text):
    return list(read_traces([("r", io.BytesIO(text.encode()))]))


def turns(trace):
    return [
        [
            (c.call.name, json.loads(c.call.arguments), ok, c.result if ok else None)
            for c in turn.calls
            for ok in [OK[c.ending]]
        ]
        for turn in trace.turns
        if turn.calls
    ]


def names(text):
    return [[call[0] for turn in turns(trace) for call in turn] for trace in read(text)]


@pytest.mark.parametrize("form", MESSAGES)
@pytest.mark.parametrize(
    "layout",
    [
        pytest.param(lambda items: lines(*items), id="an item a line"),
        pytest.param(lines, id="an array on a line"),
        pytest.param(lambda items: json.dumps(items, indent=2), id="indented"),
        pytest.param(lambda items: "".join(json.dumps(i, indent=1) for i in items), id="jq"),
    ],
)
def test_every_format_gives_the_same_calls(form, layout):
    [trace] = read(layout(each(form)))
    assert (turns(trace), trace.notices) == (EXPECTED, [])


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda chats: chats,
        lambda chats: [{"id": 1, "messages": chat} for chat in chats],
        lambda chats: [{"messages": json.dumps(chat)} for chat in chats],
        lambda chats: [{"request": {"contents": chat}} for chat in chats],
        lambda chats: [{"info": {"tool_calls": [{}]}, "traj": chat} for chat in chats],
        lambda chats: {"tasks": [{}], "simulations": [{"messages": chat} for chat in chats]},
    ],
)
def test_a_file_of_conversations_may_mix_formats(wrap, indent):
    text = json.dumps(wrap([each(form) for form in MESSAGES]), indent=indent)
    assert [turns(trace) for trace in read(text)] == [EXPECTED] * len(MESSAGES)


def test_a_logged_reply_is_the_last_turn():
    *messages, last, _ = each(samples.chat)
    reply = {"choices": [{"message": last}]}
    for record in ({"messages": messages, "response": reply}, {"messages": messages, **reply}):
        assert names(lines(record)) == [["look", "look", "pay"]]


def test_calls_that_the_provider_ran():
    search = {"type": "web_search_call", "id": "1", "status": "failed", "action": {"query": "a"}}
    use = {"type": "server_tool_use", "id": "2", "name": "web_fetch", "input": {}}
    error = {"type": "web_fetch_tool_result_error"}
    fetched = {"type": "web_fetch_tool_result", "tool_use_id": "2", "content": error}
    code = [{"executableCode": {"code": "1"}}, {"codeExecutionResult": {"outcome": "OUTCOME_OK"}}]
    chat = [search, {"role": "assistant", "content": [use, fetched]}, {"parts": code}]
    assert turns(*read(lines(chat))) == [
        [("web_search", {"query": "a"}, False, None)],
        [("web_fetch", {}, False, None)],
        [("code_execution", {"code": "1"}, True, None)],
    ]


def test_a_ui_messages_steps_are_turns():
    start, a, b, c = {"type": "step-start"}, *(m["parts"][1] for m in each(samples.vercel_ui))
    [trace] = read(lines([{"role": "assistant", "parts": [start, a, b, start, c]}]))
    assert turns(trace) == [EXPECTED[0] + EXPECTED[1], EXPECTED[2]]


def test_results_without_ids_go_by_name_and_then_in_order():
    written = [list(samples.gemini("", *call)) for call in CALLS]
    calls = {"role": "model", "parts": [call["parts"][0] for call, _ in written]}
    [trace] = read(lines([calls, written[2][1], written[0][1], written[1][1]]))
    assert turns(trace) == [[call for turn in EXPECTED for call in turn]]


def test_interleaved_sessions_are_told_apart(monkeypatch):
    log = [{**m, "session_id": id} for m in each(samples.chat) for id in "abc"]
    assert [(t.id, turns(t)) for t in read(lines(*log))] == [(id, EXPECTED) for id in "abc"]
    monkeypatch.setattr(traces, "MAX_OPEN_CONVERSATIONS", 2)
    with pytest.raises(TraceError, match=r"line 4: .* sort the log"):
        read(lines(*log))


@pytest.mark.parametrize(
    "unknown",
    [
        {"type": "teleport_call", "id": "1"},
        {"type": "item.completed", "item": {"type": "command_execution"}},
        {"type": "gemini", "content": "", "toolCalls": [{"name": "secret"}]},
        {
            "role": "assistant",
            "content": [{"type": "act", "name": "a", "parameters": {"secret": 1}}],
        },
        {"role": "assistant", "content": "", "toolCalls": [{"name": "secret"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "a", "partialArgs": ["secret"]}}]},
        {"choices": [{"delta": {"tool_calls": [{"index": 0}]}}]},
        {"messages": [], "last": {"function_call": {"name": "secret"}}},
        {"traceId": "t", "attributes": {"ai.toolCall.name": "secret"}},
    ],
)
def test_a_call_in_an_unknown_form_stops_the_reading(unknown):
    with pytest.raises(TraceError, match=r"^r: line 2: .*call") as caught:
        read(lines(each(samples.chat), unknown))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "harmless",
    [
        {"role": "user", "content": "<tool_call>{}</tool_call>"},
        {"role": "assistant", "content": "Write:\n```\n<tool_call>{}\n```", "tool_calls": None},
        {"role": "assistant", "content": '{"name": "Ada", "input": 3}'},
        {"role": "assistant", "content": "", "usage": {"tool_calls": 0, "input": 3}},
        {"type": "note", "functions": [{"name": "a", "parameters": {"properties": {}}}]},
        {"role": "tool", "content": [{"type": "tool_use", "name": "a", "input": {}}]},
    ],
)
def test_talk_of_calls_is_no_call(harmless):
    assert names(lines([harmless])) == [[]]
    assert not any("as text" in notice for notice, _ in read(lines([harmless]))[0].notices)


@pytest.mark.parametrize(
    "text",
    [
        'So.\n<tool_call>{"name": "secret"}</tool_call>',
        '{"name": "secret", "parameters": {}}',
        '[{"type": "tool_use", "name": "secret"}]',
    ],
)
def test_a_call_written_as_text_is_told_of_and_never_ran(text):
    [trace] = read(lines({"role": "assistant", "content": text}, *each(samples.chat)))
    assert turns(trace) == EXPECTED
    [(notice, place)] = trace.notices
    assert ("as text" in notice, "secret" in notice, place) == (True, False, ("r", 1))


def test_an_empty_function_call_is_no_call():
    done = {"role": "assistant", "content": "Done.", "function_call": {"name": "", "arguments": ""}}
    assert turns(*read(lines([*each(samples.chat), done]))) == EXPECTED


def test_a_simulated_users_call_is_left_out_of_a_message_with_no_other_field():
    messages = [
        {"role": role, "tool_calls": [{"name": name, "arguments": {}, "requestor": role}]}
        for role, name in (("user", "reboot"), ("assistant", "pay"))
    ]
    assert names(lines(messages)) == [["pay"]]


def test_a_request_may_have_text_for_its_input():
    output = [item for item in each(samples.responses) if item["type"] == "function_call"]
    record = {"request": {"input": "Go."}, "response": {"object": "response", "output": output}}
    assert names(lines(record)) == [["look", "look", "pay"]]


@pytest.mark.parametrize(
    ("form", "text", "marked", "ending"),
    [
        (samples.anthropic, "Request timed out", True, UNKNOWN),
        (samples.anthropic, "declined", True, ERROR),
        (samples.anthropic, "Invalid arguments for tool pay: no order", True, FAILED),
        (samples.chat, "pay raised TimeoutError.", False, UNKNOWN),
        (samples.responses, "An error occurred while running the tool.", False, UNKNOWN),
        (samples.chat, "pay was not run: it lacks 'order'.", False, FAILED),
        (samples.langchain, "Error invoking tool 'pay' with kwargs {} with error:", True, FAILED),
        (samples.langchain, "Error invoking tool 'mail' with kwargs {} with error:", True, ERROR),
        (samples.pydantic_ai, [{"type": "missing", "loc": ["order"]}], True, FAILED),
        (samples.chat, "payment raised to 40.", False, SUCCEEDED),
    ],
)
def test_only_a_call_that_never_started_has_failed(form, text, marked, ending):
    [trace] = read(lines(each(form, [("pay", {}, not marked, text)])))
    assert trace.turns[0].calls[0].ending is ending


@pytest.mark.parametrize(
    ("record", "lacks"),
    [
        ([{"type": "function_call", "name": "pay", "params": {"order": 7}}], True),
        ([{"type": "tool_use", "name": "pay"}], True),
        ([{"type": "tool_use", "name": "pay", "input": {}}], False),
        ([{"role": "model", "parts": [{"functionCall": {"name": "pay"}}]}], False),
        ({"calls": [{"tool": "pay", "params": {"order": 7}}]}, True),
        ({"calls": [{"tool": "pay", "ok": True}]}, False),
    ],
)
def test_arguments_that_are_not_found_are_not_taken_for_none(record, lacks):
    assert read(lines(record))[0].turns[0].calls[0].call.lacks_arguments is lacks


def test_a_mistake_in_an_indented_file_is_named_by_its_line():
    text = json.dumps([each(samples.chat)] * 2, indent=1)
    line = text[: text.rindex('"paid"')].count("\n") + 1
    for wrong in ('"secret" "', "secret"):
        with pytest.raises(TraceError, match=f"^r: line {line}: not valid JSON") as caught:
            read(wrong.join(text.rsplit('"paid"', 1)))
        assert "secret" not in str(caught.value)
    with pytest.raises(TraceError, match="not valid JSON"):
        read(text[:-1])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('{\n"calls": [],\n"total": %s\n}' % ("9" * 5000), 3),
        ('{\n"calls": [],\n"total": 1e99999999999999999999\n}', 3),
        ('{"calls": [], "total": %s}\n' % ("9" * 5000), 1),
        ('{"calls": []}\n{"calls": [], "total": %s}\n' % ("9" * 5000), 2),
    ],
    ids=["digits", "exponent", "first line", "later line"],
)
def test_a_number_that_is_too_long_is_named_by_its_line(text, line):
    with pytest.raises(TraceError, match=f"^r: line {line}: a number has too many digits$"):
        read(text)


@pytest.mark.parametrize(
    "write",
    [
        lambda chats: lines(*chats),
        lambda chats: json.dumps(chats),
        lambda chats: json.dumps({"simulations": chats}, indent=1),
    ],
)
def test_memory_does_not_follow_the_size_of_the_file(write, monkeypatch):
    monkeypatch.setattr(json_records, "_WHOLE_LINE_BYTES", 100_000)
    chat = each(samples.chat, [("look", {}, True, "x" * 20_000)])
    file = io.BytesIO(write([chat] * 500).encode())
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_traces([("r", file)])) == 500
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "time",
    ["2030-01-01T00:00:00Z", "2030-01-01 01:00+01:00", "2030-01-01", "1893456000000000000"],
)
def test_times(time):
    assert seconds(time) == seconds(1893456000) == seconds(1893456000_000) == 1893456000


def test_a_blank_line_may_follow_a_byte_order_mark():
    text = json.dumps({"calls": [{"tool": "pay", "arguments": {}}]}, indent=2)
    assert names("\ufeff\r\n" + text) == [["pay"]]
