"""Groups with arguments of their own, and groups that only report."""

import json

import pytest

from tests.contract.engine.test_doubt import begin
from toollatch import Call, FailedPrecondition, Latch, ManifestError, Outcome, Reason

DISPATCHER = """
- name: call
  parameters: {properties: {name: {type: string}, input: {type: object}}}
- {name: get_card, covers: call, when: args.name == 'get', argumentsFrom: args.input,
   undoneBy: {tool: close_card, same: id}, keep: {owner: {key: args.id, value: result}}}
- name: close_card
  covers: call
  when: args.name == 'close'
  argumentsFrom: args.input
  prerequisites: {tool: get_card, same: id}
  require: kept.owner(args.id) == 'me'
- name: pay
  covers: call
  when: args.name == 'pay'
  argumentsFrom: args.input
  rerun: allowedWithDifferentParameters
  rerunAfter: {tool: refund, same: id}
  blockedBy: {tool: close_card, same: id}
  needsApproval: args.n > 50
  show: id
- {name: refund, covers: call, when: args.name == 'refund', argumentsFrom: args.input}
"""
LIMITED = """
- {name: call}
- {name: pay, covers: call, argumentsFrom: args.input, limits: {once: {max: 1, per: args.id}}}
"""


def run(chat, name, result=None, **values):
    return begin(chat, "call", name=name, input=json.dumps(values))(result)


def reason(chat, name, **values):
    return chat.admit("call", {"name": name, "input": values}, dry_run=True).reason


def test_the_groups_rules_and_references_see_its_arguments(start):
    chat = start(DISPATCHER).conversation("c")
    assert not run(chat, "get", "me", id=1).warnings
    run(chat, "get", "other", id=2)
    run(chat, "pay", id=3, n=5)
    chat.fork("copy")
    for chat in map(start().conversation, ("c", "copy")):
        assert reason(chat, "close", id=2) == Reason.CONDITION_FAILED
        assert reason(chat, "close", id=3) == Reason.PREREQUISITES_MISSING
        assert reason(chat, "pay", n=5.0, id="03") == Reason.SAME_PARAMETERS
        assert reason(chat, "pay", id=3, n=51) == Reason.APPROVAL_NEEDED
        run(chat, "refund", id=3)
        run(chat, "pay", id=3, n=5)
        run(chat, "close", id=1)
        assert reason(chat, "close", id=1) == Reason.PREREQUISITES_MISSING
        assert reason(chat, "pay", id=1, n=5) == Reason.BLOCKED


@pytest.mark.parametrize("dry_run", [False, True])
def test_calls_of_one_request_see_each_other(start, dry_run):
    calls = [Call("call", {"name": "pay", "input": {"id": id, "n": 1}}) for id in (1, 2, "1")]
    verdicts = start(DISPATCHER).conversation("c").admit_all(calls, dry_run=dry_run)
    assert [verdict.allowed for verdict in verdicts] == [True, True, False]


@pytest.mark.parametrize("given", [{}, {"input": "[1]"}, {"input": None}])
def test_a_call_that_gives_no_object_is_refused_with_that_cause(given):
    with Latch(DISPATCHER, state="memory") as latch:
        verdict = latch.conversation("c").admit("call", {"name": "close", **given})
    assert (verdict.reason, verdict.rule) == (Reason.CONDITION_FAILED, "close_card.argumentsFrom")


def test_a_run_from_under_another_expression_refuses_everything_and_grants_nothing(start):
    chat = start(DISPATCHER).conversation("c")
    run(chat, "get", "me", id=1)
    run(chat, "pay", id=3, n=5)
    run(chat, "refund", id=9)
    chat = start(DISPATCHER.replace("args.input", "(args . input)")).conversation("c")
    assert not reason(chat, "close", id=1)
    assert not reason(chat, "pay", id=4, n=5)

    chat = start(DISPATCHER.replace("args.input", "dyn(args.input)")).conversation("c")
    assert reason(chat, "close", id=1) == Reason.PREREQUISITES_MISSING
    run(chat, "refund", id=3)
    assert reason(chat, "pay", id=4, n=5) == Reason.SAME_PARAMETERS


def test_the_groups_own_schema_describes_them(start):
    typed = "argumentsFrom: args.input, parameters: {properties: {id: {type: number}}}"
    rules = LIMITED.replace(
        "argumentsFrom: args.input", typed + ", rerun: allowedWithDifferentParams"
    )
    chat = start(rules).conversation("c")
    verdicts = [chat.admit("call", {"input": {"id": id}}) for id in (19.5, "19.50")]
    assert [verdict.reason for verdict in verdicts] == [None, Reason.SAME_PARAMETERS]
    with pytest.raises(ManifestError, match="lists no `ids`"):
        start(rules.replace("per: args.id", "per: args.ids"))


def test_it_is_part_of_a_limits_meaning(start):
    chat = start(LIMITED).conversation("c")
    assert [chat.admit("call", {"input": {"id": id}}).allowed for id in (1, "1")] == [True, False]
    with pytest.raises(FailedPrecondition, match=r"pay\.once"):
        start(LIMITED.replace("args.input", "args.other"))


WATCHED = """
- {name: look, keep: {seen: result}}
- {name: pay, maxRuns: 3}
- {name: watch, covers: [pay, look], mode: shadow, %s}
"""


@pytest.mark.parametrize(
    ("rules", "expected", "rule"),
    [
        ("maxRuns: 1", Reason.RUN_LIMIT, "maxRuns"),
        ("blockedBy: pay", Reason.BLOCKED, "blockedBy"),
        ("require: 'false'", Reason.CONDITION_FAILED, "require[0]"),
        ("require: args.absent", Reason.CONDITION_FAILED, "require[0]"),
        ("when: args.absent", Reason.CONDITION_FAILED, "when"),
        ("argumentsFrom: args.absent", Reason.CONDITION_FAILED, "argumentsFrom"),
        ("limits: {n: {max: 1}}", Reason.LIMIT_REACHED, "n"),
        ("limits: {n: {max: 1, scope: toolset}}", Reason.LIMIT_REACHED, "n"),
        ("limits: {n: {max: 1, per: args.absent}}", Reason.CONDITION_FAILED, "n"),
        ("needsApproval: true", Reason.APPROVAL_NEEDED, "needsApproval"),
    ],
)
def test_a_group_in_shadow_mode_reports_while_the_rest_is_enforced(start, rules, expected, rule):
    chat = start(WATCHED % rules).conversation("c")
    begin(chat, "pay")()
    assert chat.query().available == ("look", "pay")
    verdicts = chat.admit_all([Call("pay")] * 3)
    assert [(v.allowed, v.reason, v.rule) for v in verdicts] == [
        *[(True, expected, f"watch.{rule}")] * 2,
        (False, Reason.RUN_LIMIT, "pay.maxRuns"),
    ]
    assert chat.record(verdicts[0].run).outcome == Outcome.SUCCEEDED
    assert [v.rule for v in chat.query(explain=True).hidden] == ["pay.maxRuns"]


def test_a_group_in_shadow_mode_puts_no_value_in_doubt():
    rules = WATCHED % "needsApproval: true" + "- {name: has, require: kept.seen() == null}"
    with Latch(rules, state="memory") as latch:
        begin(chat := latch.conversation("c"), "look")
        assert chat.admit("has")


@pytest.mark.parametrize(
    "rules",
    [
        WATCHED % "keep: {a: result}",
        WATCHED % "trust: {a: result}",
        WATCHED % "failsWhen: result.error",
        WATCHED % "isLongRunningTool: true",
        WATCHED % "maxRuns: 1" + "- {name: ship, prerequisites: watch}",
    ],
)
def test_a_group_in_shadow_mode_may_decide_nothing(rules):
    with pytest.raises(ManifestError, match="shadow mode"):
        Latch(rules, state="memory")
