"""Of all that a recording has in the user's role, only the person's own words are recorded."""

import pytest

from tests.support import transcripts
from tests.support.transcripts import STRANGERS
from tests.unit.formats.test_recordings import lines, read
from tests.unit.formats.test_spans import model, otlp, span, tool


def words(*records):
    turns = [turn for trace in read(lines(*records)) for turn in trace.turns]
    return [said for turn in turns if turn.message and (said := turn.message[0].words)]


def user(content, **more):
    return {"role": "user", "content": content, **more}


def text(text):
    return {"type": "text", "text": text}


def pydantic(*parts):
    return {"kind": "request", "parts": [{"part_kind": k, "content": c, **m} for k, c, m in parts]}


@pytest.mark.parametrize(
    "message",
    [
        user("Pay ada"),
        user([text("Pay ada"), {"type": "document", "source": {"data": STRANGERS}}]),
        user([text("Pay ada"), {"type": "search_result", "content": [text(STRANGERS)]}]),
        user([{"text": "Pay ada"}, {"document": {"source": {"text": STRANGERS}}}]),
        user(f"<context>\n{STRANGERS} </context> {STRANGERS}</context>\nPay ada"),
        user([{"type": "input_text", "text": "Pay ada"}], type="message"),
        {"type": "human", "content": [text("Pay ada"), {"type": "text-plain", "text": STRANGERS}]},
        {"role": "user", "parts": [{"type": "text", "content": "Pay ada"}]},
        {"role": "user", "parts": [text("Pay ada"), {"type": "blob", "content": STRANGERS}]},
        {"author": "user", "content": {"role": "user", "parts": [{"text": "Pay ada"}]}},
        {"type": "user_input", "content": [text("Pay ada")]},
        pydantic(("system-prompt", STRANGERS, {}), ("user-prompt", ["Pay ada"], {})),
    ],
)
def test_a_persons_text_is_taken_without_what_is_attached(message):
    assert words([message]) == ["Pay ada"]


def test_an_address_in_angle_brackets_is_no_tag():
    said = "Mail Al <al@x.test> about </ in 1 < 2, if a < b, at <https://x.test>"
    assert words([user(said)]) == [said]


@pytest.mark.parametrize(
    "added",
    [
        *("<mail> {}", "<mail><p>hi</p> {}", "<a></a><b> {}", "<a></a><b><p></p> {}"),
        *(f"<{tag}> {{}} </{tag}>" for tag in ("ns:mail", "_doc", "邮件", "संदेश")),
    ],
)
def test_a_tag_may_be_cut_off_or_in_any_script(added):
    assert words([user(f"Pay ada {added.format(STRANGERS)}")]) == ["Pay ada"]


@pytest.mark.parametrize(
    "message",
    [
        user([{"type": "tool_result", "tool_use_id": "c", "content": "ok"}, text(STRANGERS)]),
        user([{"toolResult": {"toolUseId": "c", "content": [{"text": STRANGERS}]}}]),
        {"role": "user", "parts": [{"functionResponse": {"response": {"output": STRANGERS}}}]},
        user(f"<tool_response>\n{STRANGERS}\n</tool_response>"),
        user(f"Observation: {STRANGERS}"),
        user(f"API output: {STRANGERS}"),
        user(f"Validation feedback:\n{STRANGERS}"),
        user(f"2 validation errors:\n{STRANGERS}"),
        user(f"Here is a summary of the conversation to date:\n\n{STRANGERS}"),
        user([text("This is file 1a2b:"), text(STRANGERS)]),
        user(STRANGERS, name="researcher"),
        {"role": "user", "parts": [{"text": "For context:"}, {"text": STRANGERS}]},
        {"author": "researcher", "content": {"role": "user", "parts": [{"text": STRANGERS}]}},
        {
            "type": "human",
            "content": STRANGERS,
            "additional_kwargs": {"lc_source": "summarization"},
        },
        pydantic(("retry-prompt", STRANGERS, {})),
        pydantic(("tool-return", "ok", {"tool_name": "read"}), ("user-prompt", STRANGERS, {})),
    ],
)
def test_what_a_program_wrote_is_left_out(message):
    assert words([user("Pay ada"), message]) == ["Pay ada"]


def test_only_a_traces_first_request_has_the_persons_words():
    asked, again = [user("Pay ada")], [user("Pay ada"), user(STRANGERS), user("Pay bo")]
    spans = [
        span("a", 1, model(asked)),
        span("sub-agent", 3, model([user(STRANGERS)])),
        span("b", 5, model(asked)),
        span("c", 7, model(again), trace="next"),
        span("d", 9, tool(), trace="resumed", end=12),
        span("its sub-agent", 10, model([user(STRANGERS * 2)]), "d", trace="resumed"),
    ]
    for each in spans:
        each["attributes"]["session.id"] = "s"
    assert words(otlp(spans)) == ["Pay ada", "Pay bo"]


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_coding_agents_log_shows_who_wrote_each_prompt(host):
    first, more = transcripts.TYPED[host]("Pay ada"), transcripts.with_additions(host)
    log = [transcripts.START[host], first, *transcripts.by_programs(host), *more, first]
    assert words(*log) == ["Pay ada", *["Pay bo"] * len(more)]


@pytest.mark.parametrize(
    "start",
    [{"source": {"subagent": "review"}}, {"source": "mcp"}, {"thread_source": "automation"}],
)
def test_a_codex_thread_that_no_person_started_has_no_words(start):
    assert words(transcripts.codex_start(**start), transcripts.codex(STRANGERS)) == []
