import json
import re

import pytest

TOOLS = """\
tools:
  - {name: sign_in, rerun: disabled}
  - {name: pay, prerequisites: sign_in, rerun: allowedWithDifferentParameters}
  - {name: report, requiredBeforeFinish: true}
"""


def scenario(*steps):
    """The first step is on line 8."""
    head = f"{TOOLS}scenarios:\n  - name: trial\n    steps:\n"
    return head + "".join(f"      - {step}\n" for step in steps)


@pytest.mark.parametrize(
    ("step", "expected", "actual"),
    [
        ("call: pay", "allowed", "refused: PREREQUISITES_MISSING ("),
        ("{call: sign_in, refused: run_limit}", "refused: RUN_LIMIT", "allowed"),
        ("{call: pay, refused: BLOCKED}", "refused: BLOCKED", "refused: PREREQUISITES_MISSING"),
        (
            "{call: pay, refused: PREREQUISITES_MISSING, because: report}",
            "because: [report]",
            "because: [sign_in]",
        ),
        (
            "{call: pay, refused: PREREQUISITES_MISSING, message: sorry}",
            "a message with: sorry",
            "sign_in",
        ),
        ("together: [call: sign_in, call: sign_in]", "allowed", "refused: RUN_LIMIT"),
        ("record: pay", "allowed", "reported: PREREQUISITES_MISSING"),
        ("record: nothing", "an answer", "an error: "),
        (
            "available: [pay, report]",
            "available: [pay, report]",
            "missing: [pay]; extra: [sign_in]",
        ),
        ("unfinished: []", "unfinished: []", "unfinished: [report]"),
        ("listed: pay", "pay listed", "hidden ("),
        ("hidden: report", "report hidden", "listed"),
    ],
)
def test_each_expectation_can_fail(run, step, expected, actual):
    result = run("test", "--json", "s.yaml", s_yaml=scenario(step))
    (failure,) = json.loads(result.stdout)["scenarios"]
    assert (result.exit_code, failure["where"], failure["expected"]) == (1, "s.yaml:8", expected)
    assert actual in failure["actual"]


def test_a_failure_is_shown_and_the_next_scenario_starts_afresh(run):
    text = scenario("call: sign_in", "listed: sign_in") + "  - steps: [call: sign_in]"
    lines = run("test", "s.yaml", s_yaml=text).stdout.splitlines()
    assert lines[:4] == [
        "s.yaml",
        "  FAIL  trial",
        "        s.yaml:9: query",
        "        expected  sign_in listed",
    ]
    assert lines[5:] == ["  ok    scenario 2", "", "2 scenarios, 1 failed"]


def test_labels_resets_and_unquoted_arguments(run):
    text = scenario(
        "{record: pay, reported: PREREQUISITES_MISSING}",
        "call: sign_in",
        "{call: pay, arguments: {zip: 01234, n: 1.0}, outcome: pending, as: first}",
        "{call: pay, arguments: {zip: 668, n: 1}, outcome: pending}",
        """{call: pay, arguments: '{"zip": "01234", "n": 1}', refused: SAME_PARAMETERS}""",
        "{end: first, outcome: failed}",
        "{call: pay, arguments: {zip: '01234', n: 1}}",
        "{call: pay, arguments: {zip: 668, n: 1}, refused: SAME_PARAMETERS}",
        "resetAll: true",
        "{hidden: pay, listed: sign_in}",
    )
    result = run("test", "s.yaml", s_yaml=text)
    assert result.exit_code == 0, result.output


def test_named_approvals_and_values_in_doubt(run):
    text = """
tools:
  - {name: pay, needsApproval: true, require: kept.paid() == null, keep: {paid: true}}
  - {name: mail, needsApproval: true}
scenarios:
  - steps:
      - {call: mail, approval: first, approved: true}
      - {call: mail, approval: first, approved: true, refused: APPROVAL_NEEDED}
      - {call: mail, approval: second, refused: APPROVAL_DENIED}
      - {call: mail, approval: second, approved: true, refused: APPROVAL_DENIED}
      - {call: pay, approval: third, approved: true, outcome: unknown}
      - {call: pay, approval: fourth, approved: true, refused: CONDITION_FAILED}
      - {settle: pay, outcome: failed}
      - {call: pay, approval: fourth, approved: true}
"""
    result = run("test", "s.yaml", s_yaml=text)
    assert result.exit_code == 0, result.output


def test_an_operator_settles_a_run_in_a_fork_and_not_in_its_parent(run):
    text = scenario(
        "{call: sign_in, outcome: pending}",
        "fork: copy",
        "{settle: sign_in, outcome: succeeded}",
        "listed: pay",
        "conversation: main",
        "hidden: [sign_in, pay]",
        "wait: 1h",
        "{settle: sign_in, outcome: failed}",
        "{listed: sign_in, hidden: pay}",
    )
    result = run("test", "s.yaml", s_yaml=text)
    assert result.exit_code == 0, result.output
    result = run("test", "s.yaml", s_yaml=text.replace("1h", "1m"))
    assert (result.exit_code, "still within its lease" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("step", "meant"),
    [
        ("call: Pay", "pay"),
        ("record: signIn", "sign_in"),
        ("together: [call: weather, call: reprot, call: reprot]", "report"),
        ("call: mcp__shop__pay", "pay"),
        ("call: sign_out", None),
        ("call: sign_in", None),
    ],
)
def test_an_unlisted_name_close_to_a_listed_one_draws_a_warning(run, step, meant):
    result = run("test", "s.yaml", s_yaml=f"{scenario(step)}unlisted: allow")
    assert result.exit_code == 0
    found = re.findall(r"s\.yaml:8: no tool .* did you mean '(.*)'", result.stderr)
    assert found == ([meant] if meant else [])


def test_other_rules_can_be_tested(run):
    text = scenario("{call: pay, refused: PREREQUISITES_MISSING}")
    assert run("test", "s.yaml", s_yaml=text).exit_code == 0
    assert run("test", "s.yaml", "--manifest", "t.yaml", t_yaml="name: pay").exit_code == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (scenario("{call: pay, refuse: BLOCKED}"), "s.yaml:8: unknown key 'refuse'; did you mean"),
        (scenario("{call: pay, refused: true}"), "s.yaml:8: expected UNKNOWN_TOOL, "),
        (scenario("{call: pay, refused: BLOCKED, outcome: failed}"), "leaves no run"),
        (scenario("{call: pay, call: sign_in}"), "'call' is given twice"),
        (scenario("{call: pay, hidden: pay}"), "'hidden' does not go with 'call'"),
        (scenario("hidden: pya"), "there is no tool 'pya'; did you mean 'pay'?"),
        (scenario("unfinished:"), "'unfinished' has no value"),
        (scenario("outcome: failed"), "a step needs one of"),
        (scenario("{record: pay, outcome: pending}"), "only a 'call'"),
        (scenario("together: []"), "'together' is empty"),
        (scenario("together: [approved: true]"), "needs 'call'"),
        (scenario("call: sign_in", "settle: sign_in"), "'settle' needs 'outcome: succeeded' or"),
        (scenario("context: ada"), "'context' must be a mapping"),
        (scenario("{call: pay, outcome: pending, result: 1}"), "give 'result' to its 'end'"),
        (scenario("{call: pay, refused: BLOCKED, result: 1}"), "leaves no run"),
        (scenario("call: pay") + "    start: soon", "'start' must be a time"),
        (scenario("wait: soon"), "expected a duration"),
        (scenario("pay"), "s.yaml, scenario 1, step 1: expected a mapping"),
        (scenario(), "s.yaml:6: 'steps' has no value"),
        (TOOLS, "s.yaml: it has no 'scenarios'"),
        ("scenarios: [steps: [call: a]]", "it has no rules"),
        ("manifest: gone.yaml\nscenarios: [steps: [call: a]]", "cannot read 'gone.yaml'"),
        ("manifest: a\nmode: shadow\nscenarios: [steps: [call: a]]", "belong in that file"),
        ("", "expected a mapping with 'scenarios'"),
    ],
)
def test_a_mistake_in_the_file_is_not_a_pass(run, text, expected):
    result = run("test", "s.yaml", s_yaml=text)
    assert result.exit_code == 2
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["end: pay"], "no earlier step"),
        (["call: sign_in", "conversation: b", "end: sign_in"], "no earlier step"),
        (["{settle: pay, outcome: failed}"], "no earlier step"),
        (["call: sign_in", "fork: copy", "fork: main"], "'main' exists"),
    ],
)
def test_a_wrong_label_or_name_fails_its_scenario(run, steps, expected):
    result = run("test", "s.yaml", s_yaml=scenario(*steps))
    assert result.exit_code == 1
    assert expected in result.stdout


def test_a_folder_without_scenarios_is_not_a_pass(run):
    assert run("test", ".").exit_code == 2


VALUES = """\
tools:
  - {name: look, keep: {total: result.total}, failsWhen: result.total == 0}
  - name: pay
    require: args.amount <= kept.total()
    rerun: allowedWithDifferentParameters
    keepResult: true
    limits: {daily: {max: 2, per: [context.user], window: 1d, scope: toolset}}
  - {name: late, require: now > timestamp('2030-01-01T00:00:00Z')}
scenarios:
"""
LOOK = "{call: look, result: {total: 5}}"
PAY = "{call: pay, arguments: {amount: 1}, result: {id: 1, ok: true}}"


def on_values(*steps, keys="context: {user: ada}"):
    return f"  - {keys}\n    steps:\n" + "".join(f"      - {step}\n" for step in steps)


def test_results_context_conversations_and_forks(run):
    budget = on_values(
        "{call: look, result: {total: 0}, stored: failed}",
        "{call: look, outcome: pending}",
        "{end: look, result: {total: 5}, stored: succeeded}",
        "{call: pay, arguments: {amount: 6}, refused: CONDITION_FAILED, rule: 'pay.require[0]'}",
        PAY,
        "{call: pay, arguments: {amount: 1}, refused: SAME_PARAMETERS, earlier: {ok: true, id: 1}}",
        "fork: copy",
        "{call: pay, arguments: {amount: 1}, refused: SAME_PARAMETERS, earlier: false}",
        "{call: pay, arguments: {amount: 2}, result: paid}",
        "conversation: other",
        LOOK,
        "{call: pay, arguments: {amount: 3}, refused: LIMIT_REACHED, rule: pay.daily}",
        "{call: pay, arguments: {amount: 3}, result: paid, context: {user: bo}}",
        "{call: pay, arguments: {amount: 4}, refused: LIMIT_REACHED}",
        "context: {user: cy}",
        "{call: pay, arguments: {amount: 4}, result: paid}",
        "conversation: main",
        "{call: pay, arguments: {amount: 2}, refused: LIMIT_REACHED}",
    )
    times = on_values("hidden: late", "wait: 2h", "listed: late", keys="start: 2029-12-31T23:00Z")
    result = run("test", "s.yaml", s_yaml=VALUES + budget * 2 + times)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("steps", "expected", "actual"),
    [
        (["{call: look, result: {totl: 5}}"], "no warning", "total"),
        (["{call: look, result: {total: 5}, warns: true}"], "a warning", "none"),
        (["{call: look, result: {total: 5}, stored: failed}"], "stored: failed", "succeeded"),
        ([LOOK, "call: pay"], "allowed", "pay.require[0]: "),
        ([LOOK, "{call: pay, refused: CONDITION_FAILED}"], "no failed expression", "amount"),
        (
            [LOOK, "{call: pay, refused: CONDITION_FAILED, cause: zebra}"],
            "a failed expression with: zebra",
            "amount",
        ),
        (
            [
                LOOK,
                "{call: pay, arguments: {amount: 6}, refused: CONDITION_FAILED, rule: pay.daily}",
            ],
            "rule: pay.daily",
            "rule: pay.require[0]",
        ),
        (
            [
                LOOK,
                PAY,
                "{call: pay, arguments: {amount: 1}, refused: SAME_PARAMETERS, earlier: 2}",
            ],
            "earlier: 2",
            '"id": 1',
        ),
    ],
)
def test_each_expectation_on_values_can_fail(run, steps, expected, actual):
    result = run("test", "--json", "s.yaml", s_yaml=VALUES + on_values(*steps))
    (failure,) = json.loads(result.stdout)["scenarios"]
    assert (result.exit_code, failure["expected"]) == (1, expected)
    assert actual in failure["actual"]


def test_the_user_names_a_payee_and_a_shadow_group_only_reports(run):
    text = """
tools:
  - {name: user, event: userMessage, trust: {payees: result}}
  - {name: pay, require: trusted.payees(args.to)}
  - {name: trial, covers: [pay], mode: shadow, maxRuns: 1}
scenarios:
  - steps:
      - {call: pay, arguments: {to: ada}, refused: CONDITION_FAILED}
      - user: Pay ada, please.
      - {call: pay, arguments: {to: ada}}
      - user: 1.10
      - {call: pay, arguments: {to: "1.10"}, reported: RUN_LIMIT}
"""
    result = run("test", "s.yaml", s_yaml=text)
    assert result.exit_code == 0, result.output
    result = run("test", "s.yaml", s_yaml=text.replace("reported", "refused"))
    assert "got       reported: RUN_LIMIT" in result.output
    result = run("test", "s.yaml", s_yaml=text.replace("user: 1.10", "user: [ada]"))
    assert "s.yaml:11: 'user' takes the text" in result.stderr
    assert "'event: userMessage'" in run("test", "s.yaml", s_yaml=scenario("user: Hi")).stderr


UNATTENDED = """\
tools:
  - name: pay
    idempotentFor: 1d
    needsApproval: {when: args.n > 5, by: operator}
    limits: {all: {max: 10, sum: args.n, actual: "sum([result.n, args.n, context.fee])"}}
scenarios:
  - context: {fee: 1}
    steps:
      - {call: pay, arguments: {n: 1}, outcome: unknown, as: first}
"""
AGAIN = "call: pay, arguments: {n: 1}"
LARGE = "call: pay, arguments: {n: 6}"


def unattended(run, steps):
    text = UNATTENDED + "".join(f"      - {{{step}}}\n" for step in steps)
    return run("test", "--json", "s.yaml", s_yaml=text)


@pytest.mark.parametrize(
    "steps",
    [
        [
            f"{AGAIN}, sendsKey: false, refused: SAME_PARAMETERS",
            f"{AGAIN}, try: 2, result: {{n: 1}}",
        ],
        [f"{AGAIN}, try: 2, outcome: pending", "end: pay, outcome: failed, retryable: true"],
        [
            "settle: first, outcome: succeeded, result: {n: 8}",
            "call: pay, arguments: {n: 2}, refused: LIMIT_REACHED",
            "adjust: pay.all, amount: -2.0",
            "call: pay, arguments: {n: 2}, outcome: failed",
        ],
        [f"{LARGE}, refused: APPROVAL_NEEDED", "approve: pay", f"{LARGE}, outcome: failed"],
        [f"{LARGE}, refused: APPROVAL_NEEDED", "deny: pay", f"{LARGE}, refused: APPROVAL_DENIED"],
        ["pause: '*'", "hidden: pay", "resume: '*'", "listed: pay"],
        [
            f"{LARGE}, refused: APPROVAL_NEEDED",
            "announced: [run.in_doubt, approval.requested]",
            "call: pay, arguments: {n: 2}, outcome: pending",
            "announced: []",
            "wait: 1h",
            "announced: run.in_doubt",
        ],
    ],
)
def test_tries_and_the_steps_of_an_operator(run, steps, caplog):
    result = unattended(run, steps)
    assert result.exit_code == 0, result.output
    assert not caplog.records


@pytest.mark.parametrize(
    ("steps", "expected", "actual"),
    [
        ([AGAIN], "try: 1", "try: 2"),
        (["call: pay, arguments: {n: 2}, try: 2"], "try: 2", "try: 1"),
        (["end: first, outcome: failed, retryable: true"], "retryable: True", "retryable: False"),
        (["approve: pay"], "a request to an operator", "none"),
        (["announced: []"], "announced: []", "run.in_doubt"),
        (["announced: run.in_dobt"], "announced: ['run.in_dobt']", "run.in_doubt"),
        (["pause: pya"], "an answer", "'pya'"),
        (["adjust: pay.al, amount: 1"], "an answer", "'pay.all'"),
        (["adjust: pay.all, amount: much"], "an answer", "an error"),
        (
            [f"{AGAIN}, try: 2, outcome: unknown", "settle: first, outcome: failed"],
            "an answer",
            "an error",
        ),
    ],
)
def test_each_of_those_can_fail(run, steps, expected, actual):
    [failure] = json.loads(unattended(run, steps).stdout)["scenarios"]
    assert failure["expected"] == expected
    assert actual in failure["actual"]
