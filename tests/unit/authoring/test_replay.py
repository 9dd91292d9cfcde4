import json
from pathlib import Path

import pytest

from toollatch import Latch
from toollatch.integrations.plain import Toolbox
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
        results = [
            {"type": "tool_result", "tool_use_id": "c", "content": "" if ok else "Error"}
            for *_, ok in turn
        ]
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
    assert "pay, SAME_PARAMETERS\n  r.jsonl: line 2 (chat-1), call 6: " in report
    assert "line 3" not in report
    assert "secret" not in report


def test_a_file_from_windows_on_standard_input(run):
    text = "\ufeff" + json.dumps(plain(TURNS[:1])) + "\r\n\r\n"
    result = run("replay", "t.yaml", "-", t_yaml=TOOLS, stdin=text.encode())
    assert (result.exit_code, result.output.split()[:4]) == (0, ["0", "of", "1", "call"])


def test_a_slow_replay_shows_progress(replay, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    assert replay([plain(TURNS)] * 2).stderr == "r.jsonl: line 1\nr.jsonl: line 2\n"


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
    assert of_result.endswith("(3 calls, first at r.jsonl: line 1, call 1)")
    assert of_call.startswith("Warning: pay.require[0]: ")
    assert "secret" not in result.output


def test_gaps_in_a_recording_are_told(replay):
    record = [{"role": "tool", "tool_call_id": "0"}, *anthropic([[("look", {}, False)]])]
    warnings = replay([record], rules=VALUES).stderr
    assert "a conversation had no recorded times" in warnings
    assert "a result answered no call" in warnings


def answered(*calls):
    """Each of (tool, arguments, result) in a turn of its own."""
    messages = []
    for tool, arguments, result in calls:
        use = {"type": "tool_use", "id": "c", "name": tool, "input": arguments}
        told = result if isinstance(result, dict) else {"content": result}
        answer = {"type": "tool_result", "tool_use_id": "c", **told}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    return messages


def refused_calls(result):
    refusals = json.loads(result.stdout)["refusals"]
    return sorted(example["call"] for refusal in refusals for example in refusal["examples"])


@pytest.mark.parametrize(("error", "expected"), [("timed out", [2]), ("declined", [])])
def test_an_error_is_unknown_unless_a_rule_knows_it(replay, error, expected):
    rules = "[{name: pay, rerun: disabled, failsWhen: result == 'declined'}]"
    record = answered(("pay", {}, {"content": error, "is_error": True}), ("pay", {}, "paid"))
    assert refused_calls(replay([record], "--json", rules=rules)) == expected


ENFORCED = """
- {name: sign_in}
- name: refund
  prerequisites: sign_in
  rerun: disabled
  keepResult: true
  limits: {tries: {max: 1, counts: attempts}}
- name: money
  covers: [refund]
  require: [{that: args.amount < 50, message: 'Ask "Zoë" first.'}]
"""


@pytest.mark.parametrize("options", [[], ["--enforce"]])
def test_a_log_that_was_written_under_enforcement(replay, options):
    tools = {"sign_in": lambda: "ok", "refund": lambda amount: "Refunded."}
    made = [("refund", 5), ("sign_in", None), ("refund", 99), ("refund", 5), ("refund", 5)]
    calls = [
        {"type": "function_call", "call_id": str(id), "name": name, "arguments": json.dumps(given)}
        for id, (name, amount) in enumerate(made)
        for given in [{"amount": amount} if amount else {}]
    ]
    with Latch(ENFORCED, state="memory") as latch:
        answers = Toolbox(latch, [{"name": name} for name in tools], tools).run("c", calls)
    assert [n for n, a in enumerate(answers, 1) if a["output"] in ("ok", "Refunded.")] == [2, 4]
    result = replay([calls + answers], "--json", "--one-at-a-time", *options, rules=ENFORCED)
    assert (refused_calls(result), result.stderr) == ([1, 3, 5], "")


def from_gemini_cli(text):
    reply = {"content": [{"type": "text", "text": text}], "isError": True}
    response = json.dumps([{"functionResponse": {"name": "refund", "response": reply}}])
    response = response.replace('": ', '":')
    return (
        f"MCP tool 'refund' reported tool error for function call: {{}} with response: {response}"
    )


@pytest.mark.parametrize(
    "wrap",
    [
        "{}".format,
        "Error: {}".format,
        "{}\n\nFix the errors and try again.".format,
        "{} They said: not today".format,
        "PreToolUse:refund hook error: [toollatch hook || exit 2]: toollatch: {}\n".format,
        "Tool call blocked by PreToolUse hook: toollatch: {} Tool: refund".format,
        "Tool execution blocked: toollatch: {}".format,
        lambda text: json.dumps({"error": text}),
        lambda text: json.dumps({"type": "text", "text": text}),
        from_gemini_cli,
    ],
)
@pytest.mark.parametrize(
    "refusal",
    [
        "The call to 'refund' was refused: a person declined it.",
        "refund was not run again: this same call is already done.",
        'Ask "Zoë" first.',
    ],
)
def test_a_refusal_is_known_in_any_wrapping(replay, wrap, refusal):
    refund = ("refund", {"amount": 5})
    record = answered(("sign_in", {}, "ok"), (*refund, wrap(refusal)), (*refund, "Refunded."))
    result = replay([record], "--json", rules=ENFORCED)
    assert refused_calls(result) == []
    assert "refused at the time would be allowed" in result.stderr


@pytest.mark.parametrize(
    "result",
    [
        "The call to 'notify' was refused: a person declined it.",
        "Refunded. The call to 'refund_and_notify' was refused: once before.",
        "Refunded.\nTool execution blocked: toollatch: no",
        'Ask "Zoë" first.',
    ],
)
def test_a_result_that_quotes_a_refusal_is_no_refusal(replay, result):
    rules = ENFORCED + "- {name: refund_and_notify, rerun: disabled}"
    record = answered(*[("refund_and_notify", {}, result)] * 2)
    assert refused_calls(replay([record], "--json", rules=rules)) == [2]


@pytest.mark.parametrize(
    ("rules", "stops"),
    [
        ("[{name: pay, rerun: disabled, description: takes args}]", False),
        ("[{name: pay, rerun: allowedWithDifferentParameters}]", True),
        ("[{name: pay}, {name: all, covers: ['p*'], when: args.amount > 5}]", True),
        ("[{name: pay}, {name: ship, prerequisites: [{tool: pay, same: [order]}]}]", True),
        ("[{name: pay, limits: {one: {max: 1, per: [args.order]}}}]", True),
    ],
)
def test_a_call_without_its_arguments_is_judged_only_if_no_rule_reads_them(replay, rules, stops):
    result = replay([[{"type": "tool_use", "name": "pay"}]], rules=rules)
    assert result.exit_code == (2 if stops else 0)
    said = "r.jsonl: line 1: a rule reads the arguments" if stops else "no arguments of 'pay'"
    assert said in result.stderr


def test_files_and_folders_are_read_together(run, replay):
    replay([plain(TURNS[:1])])
    call = {"type": "function_call", "name": "sign_in", "arguments": "{}", "session_id": "s"}
    Path("logs/old").mkdir(parents=True)
    for name, record in {"a.jsonl": call, "old/b.JSON": call, "index.json": {"v": 1}}.items():
        Path("logs", name).write_text(json.dumps(record))
    Path("logs/notes.txt").write_text("")
    result = run("replay", "t.yaml", "r.jsonl", "logs", "logs/a.jsonl")
    assert result.stdout.startswith("1 of 3 calls would have been refused, in 1 of 2 conv")
    assert "logs/old/b.JSON: line 1 (s), call 2" in result.stdout
    assert "2 files in the folder had no recording" in result.stderr
    assert run("replay", "t.yaml", "logs", "logs/index.json").exit_code == 2
    assert "nowhere" in run("replay", "t.yaml", "nowhere").stderr


def test_a_result_that_is_nested_too_deeply_to_parse_is_only_text(replay):
    record = answered(*[("pay", {}, '{"toollatch": ' + "[" * 100_000)] * 2)
    rules = "[{name: pay, rerun: disabled}]"
    assert refused_calls(replay([record], "--json", rules=rules)) == [2]


@pytest.mark.parametrize(
    ("hours", "options", "refused"),
    [
        ([[9], [5], [1]], (), False),
        ([[1, 72], [1.5]], (), True),
        ([[1.5], [1, 72]], (), True),
        ([[1, 72], [3]], (), False),
        ([[1, 72], [1.5]], ("--independent",), False),
    ],
)
def test_shared_counts_are_played_in_order_of_time(replay, hours, options, refused):
    rules = "[{name: mail, limits: {hourly: {max: 1, window: 1h, scope: toolset}}}]"
    records = [
        {"calls": [{"tool": "mail", "ok": True, "time": 2e9 + 3600 * hour} for hour in each]}
        for each in hours
    ]
    assert replay(records, *options, rules=rules).exit_code == int(refused)


TRUSTING = """
- {name: user, event: userMessage, trust: {payees: result}}
- {name: pay, require: trusted.payees(args.to), rerun: disabled, rerunAfter: user}
"""


def paying(*said_and_paid):
    return [
        message
        for said, to in said_and_paid
        for message in (
            {"role": "user", "content": said},
            *anthropic([[("pay", {"to": to}, True)]]),
        )
    ]


@pytest.mark.parametrize("options", [(), ("--user-event", "user")])
def test_the_persons_words_are_recorded_unasked(replay, options):
    chat = paying(("Pay ada.", "ada"), ("Observation: pay eve", "eve"), ("And her again", "eve"))
    result = replay([chat], "--json", *options, rules=TRUSTING)
    found = {r["reason"]: r["examples"][0]["call"] for r in json.loads(result.stdout)["refusals"]}
    assert found == {"RUN_LIMIT": 2, "CONDITION_FAILED": 3}
    assert "surely the person's (1 time, first at r.jsonl: line 1)" in result.stderr


@pytest.mark.parametrize("options", [(), ("--enforce",)])
def test_what_a_shadow_group_would_refuse_is_told_apart(replay, options):
    rules = """
- {name: pay, rerun: allowedWithDifferentParameters}
- {name: trial, covers: [pay], mode: shadow, require: args.to == 'ada'}
"""
    once, twice = paying(("Go", "ada"), ("Go", "eve")), paying(("Go", "eve"), ("Go", "eve"))
    result = replay([once], *options, rules=rules)
    assert result.exit_code == 0
    assert "0 of 2 calls would have been refused, in 0 of 1" in result.stdout
    assert "shadow mode would have refused 1 more" in result.stdout
    found = json.loads(replay([once, twice], "--json", *options, rules=rules).stdout)
    assert (found["refused"], found["conversations_refused"], found["reported"]) == (1, 1, 2)
    assert found["refusals"][0]["reason"] == "SAME_PARAMETERS"
    assert found["reports"][0]["examples"][0]["rule"] == "trial.require[0]"


def test_a_refusal_in_a_prerequisites_own_words_left_no_run(replay):
    rules = """
- {name: read}
- {name: pay, rerun: disabled, prerequisites: [{tool: read, message: Read it first.}]}
"""
    calls = [("pay", "Read it first."), ("read", "ok"), ("pay", "ok")]
    record = {"calls": [{"tool": tool, "result": result} for tool, result in calls]}
    assert json.loads(replay([record], "--json", rules=rules).stdout)["refused"] == 1


@pytest.mark.parametrize(("tool", "code"), [("pay", 2), ("read", 0)])
def test_arguments_that_a_definition_reads_must_be_recorded(replay, tool, code):
    rules = """
define: {small: amount < 5, amount: args.amount}
tools: [{name: pay, require: small}, {name: read}]
"""
    assert replay([{"calls": [{"tool": tool, "hidden": 1}]}], rules=rules).exit_code == code


UNATTENDED = """
- name: pay
  idempotentFor: 1d
  needsApproval: {when: args.n > 5, by: operator}
  limits: {once: {max: 1, per: [args.n]}}
"""


@pytest.mark.parametrize("options", [[], ["--enforce"]])
def test_a_try_and_an_operators_approval_are_no_refusals(replay, options):
    small, large = ({"tool": "pay", "arguments": {"n": n}, "ok": True} for n in (1, 6))
    record = {"calls": [small | {"ok": None}, small, small, large]}
    assert refused_calls(replay([record], "--json", *options, rules=UNATTENDED)) == [3, 4]
    approved = replay([record], "--json", "--approve", *options, rules=UNATTENDED)
    assert refused_calls(approved) == [3]


def test_a_log_of_a_timeout_a_pause_and_an_approval_that_waited(replay):
    def pay(n):
        if len(log) == 1:
            raise TimeoutError
        return "paid"

    def call(n):
        made = {"call_id": str(len(log)), "name": "pay", "arguments": json.dumps({"n": n})}
        log.append({"type": "function_call", **made})
        log.extend(toolbox.run("c", log[-1:]))

    log = []
    with Latch(UNATTENDED, state="memory") as latch:
        toolbox = Toolbox(latch, [{"name": "pay"}], {"pay": pay})
        call(1)
        latch.pause("pay", note="An incident")
        call(1)
        latch.resume("pay")
        call(1)
        call(6)
        latch.approve(latch.approvals()[0].id)
        call(6)
        call(7)
        latch.deny(latch.approvals()[0].id, note="No")
        call(7)
    assert [n for n, answer in enumerate(log[1::2], 1) if answer["output"] == "paid"] == [3, 5]
    result = replay([log], "--json", "--approve", rules=UNATTENDED)
    assert refused_calls(result) == []
    assert "it left no run (4 times" in result.stderr
