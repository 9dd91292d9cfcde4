import json

import pytest

from toollatch_sidecar.cli import progress

TOOLS = """
- {name: user_turn, event: true}
- {name: sign_in, rerun: disabled, rerunAfter: user_turn}
- {name: read, prerequisites: sign_in}
- {name: pay, prerequisites: read, rerun: allowedWithDifferentParameters, needsApproval: true}
"""
SECRET = {"to": "a secret", "id": 2**64 + 1}
NEARLY = {**SECRET, "id": 2**64 + 2}
# A failed sign-in, a read too early, and then one payment twice in a turn. Every call has one id.
TURNS = [
    [("sign_in", {}, False)],
    [("sign_in", {}, True), ("read", {}, True)],
    [("pay", SECRET, True), ("pay", NEARLY, True), ("pay", SECRET, True)],
]


def plain(turns):
    calls = [
        {"tool": tool, "arguments": json.dumps(arguments), "ok": ok, "turn": number}
        for number, turn in enumerate(turns)
        for tool, arguments, ok in turn
    ]
    return {"id": "chat-1", "calls": calls}


def openai_chat(turns):
    messages = [{"role": "system", "content": "Hi"}]
    for turn in turns:
        functions = [{"name": tool, "arguments": json.dumps(args)} for tool, args, _ in turn]
        calls = [{"id": "c", "type": "function", "function": function} for function in functions]
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        for *_, ok in turn:
            messages.append({"role": "tool", "tool_call_id": "c", "content": "" if ok else "Error"})
    return {"messages": messages}


def openai_responses(turns):
    items = []
    for turn in turns:
        for tool, arguments, _ in turn:
            call = {"call_id": "c", "name": tool, "arguments": json.dumps(arguments)}
            items += [{"type": "reasoning"}, {"type": "function_call", **call}]
        for *_, ok in turn:
            output = "fine" if ok else "Error: no"
            items.append({"type": "function_call_output", "call_id": "c", "output": output})
    return items


def anthropic(turns):
    messages = []
    for turn in turns:
        uses = [{"type": "tool_use", "id": "c", "name": t, "input": args} for t, args, _ in turn]
        results = [{"type": "tool_result", "tool_use_id": "c", "is_error": not c[2]} for c in turn]
        messages.append({"role": "Assistant", "content": [{"type": "text", "text": "So"}, *uses]})
        messages.append({"role": "user", "content": results})
    return messages


@pytest.fixture
def replay(run):
    def replay(records, *options, rules=TOOLS):
        text = "".join(json.dumps(record) + "\n" for record in records)
        return run("replay", "t.yaml", "r.jsonl", *options, t_yaml=rules, r_jsonl=text)

    return replay


@pytest.fixture
def refusals(replay):
    def refusals(records, *options):
        result = replay(records, "--json", *options)
        found = {
            (r["tool"], r["reason"]): r["count"] for r in json.loads(result.stdout)["refusals"]
        }
        assert result.exit_code == (1 if found else 0)
        return found

    return refusals


@pytest.mark.parametrize("form", [plain, openai_chat, openai_responses, anthropic])
def test_every_form_gives_the_same_refusals(refusals, form):
    assert refusals([form(TURNS)] * 2, "--approve", "--error-prefix", "Error") == {
        ("read", "PREREQUISITES_RUNNING"): 2,
        ("pay", "SAME_PARAMETERS"): 2,
    }


def test_with_enforce_a_refused_call_opens_nothing(refusals):
    assert refusals([plain(TURNS)], "--enforce") == {
        ("read", "PREREQUISITES_RUNNING"): 1,
        ("pay", "PREREQUISITES_MISSING"): 3,
    }


def test_approvals_are_not_given_unasked(refusals):
    assert refusals([plain(TURNS)])["pay", "APPROVAL_NEEDED"] == 2


def test_a_call_without_a_result_is_unknown(replay, refusals):
    record = plain([[("sign_in", {}, None)], [("read", {}, True), ("sign_in", {}, True)]])
    assert refusals([record]) == {("read", "PREREQUISITES_MISSING"): 1, ("sign_in", "RUN_LIMIT"): 1}
    assert "1 call had no recorded result" in replay([record]).stderr


def test_a_reused_id_does_not_answer_an_earlier_turn(refusals):
    unanswered = openai_chat([[("sign_in", {}, True)]])["messages"][:-1]
    later = openai_chat([[("read", {}, True)], [("pay", {}, True)]])["messages"]
    record = [*unanswered, {"role": "user", "content": "Hello?"}, *later]
    assert refusals([record], "--approve") == {("read", "PREREQUISITES_MISSING"): 1}


def test_events_come_from_the_host_and_never_from_the_model(refusals):
    turns = [[(tool, {}, True)] for tool in ("sign_in", "user_turn", "sign_in")]
    assert refusals([plain(turns)]) == {}
    assert refusals([anthropic(turns)], "--enforce") == {
        ("user_turn", "UNKNOWN_TOOL"): 1,
        ("sign_in", "RUN_LIMIT"): 1,
    }
    twice = [*anthropic(turns[:1]), {"role": "user", "content": "Again"}, *anthropic(turns[:1])]
    assert refusals([twice]) == {("sign_in", "RUN_LIMIT"): 1}
    assert refusals([twice], "--user-event", "user_turn") == {}


def test_a_turn_may_be_larger_than_a_request(refusals):
    assert refusals([plain([[("sign_in", {}, True)] * 1500])]) == {("sign_in", "RUN_LIMIT"): 1499}


def test_the_report_finds_the_call_and_holds_no_arguments(replay):
    report = replay([plain([])] + [plain(TURNS)] * 2, "--approve", "--examples", "1").output
    assert report.startswith("4 of 12 calls would have been refused, in 2 of 3 conversations.")
    assert "pay, SAME_PARAMETERS\n  line 2 (chat-1), call 6: " in report
    assert "line 3" not in report
    assert "secret" not in report


def test_a_file_from_windows_on_standard_input(run):
    text = "\ufeff" + json.dumps(plain(TURNS[:1])) + "\r\n\r\n"
    result = run("replay", "t.yaml", "-", t_yaml=TOOLS, stdin=text.encode())
    assert (result.exit_code, result.output.split()[:4]) == (0, ["0", "of", "1", "call"])


def test_a_slow_replay_shows_progress(replay, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    assert replay([plain(TURNS)] * 2).stderr == "line 1, 50%\nline 2, 100%\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b'{"calls": [{"tool": "secret"', "not valid JSON"),
        (b'"secret\xe9"', "not UTF-8"),
        (b'{"secret": []}', "'messages' or 'calls'"),
        (b'{"calls": ["secret"]}', "list of objects"),
        (b'{"calls": [{"name": "secret"}]}', "no 'tool'"),
        (b'{"calls": [{"tool": "a", "ok": "secret"}]}', "true, false or null"),
        (b'[{"role": "secret"}]', "its 'role' is none of"),
        (b'[{"secret": 1}]', "item 1: it has neither"),
        (b'[{"role": "assistant", "tool_calls": [{"function": {}}]}]', "no 'name'"),
        pytest.param(b"[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_record_is_named_by_its_line(run, line, expected):
    result = run("replay", "t.yaml", "r.jsonl", t_yaml=TOOLS, r_jsonl=b"[]\n\n" + line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "r.jsonl: line 3" in result.stderr
    assert expected in result.stderr
    assert "secret" not in result.stderr


def test_a_file_without_calls_is_not_a_pass(replay):
    result = replay([[{"role": "user", "content": "Hello"}]])
    assert result.exit_code == 2
    assert "no tool calls in 1 conversation" in result.stderr


VALUES = """
- {name: look, keep: {total: result.total}, validFor: 30m}
- name: pay
  prerequisites: look
  require: args.amount <= kept.total()
  limits: {daily: {max: 1, per: [context.user], window: 1d, scope: toolset}}
- {name: web_search_preview, rerun: disabled}
"""


def purchase(day=1, minute=0, amount=5, looked='{"total": 5}', user="ada"):
    messages = []
    for tool, arguments, result, at in (
        ("look", {}, looked, 0),
        ("pay", {"amount": amount}, "", minute),
    ):
        time = f"2030-01-{day:02}T09:{at:02}:00Z"
        calls = [{"id": "c", "function": {"name": tool, "arguments": json.dumps(arguments)}}]
        messages.append({"role": "assistant", "tool_calls": calls, "timestamp": time})
        messages.append({"role": "tool", "tool_call_id": "c", "content": result, "timestamp": time})
    return {"messages": messages, **({"context": {"user": user}} if user else {})}


@pytest.mark.parametrize(
    ("records", "options", "expected"),
    [
        ([purchase(minute=29)], [], []),
        ([purchase(minute=31)], [], ["PREREQUISITES_MISSING"]),
        ([purchase(day=9, user="bo"), purchase(minute=31)], [], ["PREREQUISITES_MISSING"]),
        ([purchase(amount=6)], [], ["CONDITION_FAILED"]),
        ([purchase(), purchase()], [], ["LIMIT_REACHED"]),
        ([purchase(), purchase()], ["--independent"], []),
        ([purchase(), purchase(day=3), purchase(day=3, user="bo")], [], []),
        ([purchase(user=None)], [], ["CONDITION_FAILED"]),
        ([purchase(user=None)], ["--context", '{"user": "ada"}'], []),
        ([[{"type": "web_search_call", "status": "completed"}] * 2], [], ["RUN_LIMIT"]),
    ],
)
def test_results_context_and_times_reach_the_rules(replay, records, options, expected):
    report = json.loads(replay(records, "--json", *options, rules=VALUES).stdout)
    assert [refusal["reason"] for refusal in report["refusals"]] == expected


def test_an_expression_that_fails_is_shown_once_with_its_cause(replay):
    result = replay([purchase(looked='{"totl": "secret"}')] * 3, "--independent", rules=VALUES)
    of_result, of_call = result.stderr.splitlines()
    assert "total" in of_result
    assert of_result.endswith("(3 calls, first at line 1, call 1)")
    assert of_call.startswith("Warning: pay.require[0]: ")
    assert "secret" not in result.output


def test_gaps_in_a_recording_are_told(replay):
    record = [{"role": "tool", "tool_call_id": "0"}, *anthropic([[("look", {}, False)]])]
    warnings = replay([record], rules=VALUES).stderr
    assert "1 conversation had no recorded times" in warnings
    assert "1 result answered no call" in warnings
