"""Which edits could be a file that is cut short."""

from contextlib import suppress
from random import Random
from types import SimpleNamespace

import pytest

from toollatch import Latch, Outcome
from toollatch.manifest import ManifestError, load
from toollatch_sidecar.service import truncation

EVERY_KEY = """\
tools:
  - name: refund
  - name: look
    keep:
      total: result.total
    failsWhen: result.code != 10
    undoneBy:
      - refund
    validFor: 30m
  - name: pay_out
    parameters:
      type: object
      properties:
        amount:
          type: integer
    prerequisites:
      - tool: look
        same:
          - amount
    rerun: allowedWithDifferentParameters
    rerunWindow: 30d
    require:
      - args.amount > 10 && args.amount < 1000
      - args.amount <= kept.total()
    needsApproval: args.amount > 500 || context.new
    limits:
      daily:
        max: 2000
        sum: args.amount
        per:
          - context.customer
        scope: toolset
    keepResult: true
  - name: money
    covers:
      - pay_out
      - refund
    when: args.amount > 0
    maxRuns: 4
  - name: close
    rerun: disabled
"""


def sign_of_truncation(old, new, closed_keys=()):
    """For rules that come from one file."""
    had, has = ([tool.name for tool in rules.tools] for rules in (old, new))
    return truncation.sign_of_truncation(old, new, closed_keys, had, has)


def sign(old, new):
    return sign_of_truncation(load(old).rules, load(new).rules)


def allows_more(whole, cut):
    """Gives both the same seeded histories, and asks both about each call."""
    chance, clock = Random(0), SimpleNamespace(now=1e9)
    latches = [Latch(rules, state="memory", clock=lambda: clock.now) for rules in (whole, cut)]
    for conversation in map(str, range(15)):
        context = {"customer": conversation, "new": chance.random() < 0.3}
        chats = [latch.conversation(conversation, context=context) for latch in latches]
        for _ in range(12):
            clock.now += chance.choice([1, 60, 2000])
            tool = chance.choice(["look", "look", "pay_out", "pay_out", "refund", "close", "pay"])
            arguments = {"amount": chance.choice([5, 20, 20, 600, 1500])}
            result = {"total": chance.choice([10, 2000]), "code": chance.choice([1, 10, 10])}
            verdicts = [chat.admit(tool, arguments) for chat in chats]
            if verdicts[1] and not verdicts[0]:
                return True
            for chat, verdict in zip(chats, verdicts, strict=True):
                if verdict:  # a call that only one allows has not happened in either
                    outcome = Outcome.SUCCEEDED if all(verdicts) else Outcome.FAILED
                    chat.record(verdict.run, outcome, result=result, arguments=arguments)
    return False


@pytest.mark.parametrize("unlisted", ["allow", "deny"])
@pytest.mark.heavy
def test_no_cut_that_is_applied_allows_more(unlisted):
    text = f"unlisted: {unlisted}\n{EVERY_KEY}"
    whole, cuts = load(text).rules, set()
    for length in range(len(text)):
        with suppress(ManifestError):
            cuts.add(load(text[:length]).rules)
    held = {cut for cut in cuts if sign_of_truncation(whole, cut)}
    assert [cut for cut in cuts - held if allows_more(whole, cut)] == []
    assert sum(allows_more(whole, cut) for cut in held) > 30  # so the histories can tell


@pytest.mark.parametrize(
    ("looser", "stricter"),
    [
        ("", "rerun: disabled, rerunWindow: 1h"),
        ("rerun: allowedWithDifferentParameters, compareParameters: [id]", "rerun: disabled"),
        ("maxRuns: 5", "maxRuns: 3"),
        ("maxRuns: 1, rerunWindow: 1m", "maxRuns: 1, rerunWindow: 1h"),
        ("prerequisites: [a]", "prerequisites: [b, a]"),
        ("prerequisites: [{anyOf: [a, b]}]", "prerequisites: [a]"),
        ("blockedBy: [a]", "blockedBy: [a, b]"),
        ("needsApproval: args.n > 1", "needsApproval: true"),
        ("require: [args.n > 1]", "require: [{that: args.n > 1, message: More.}, args.n < 9]"),
        ("limits: {n: {max: 10}}", "limits: {n: {max: 9.5, message: Enough.}}"),
        ("limits: {n: {max: 1, window: 1d}}", "limits: {n: {max: 1}}"),
        ("", "requiredBeforeFinish: true"),
        ("maxRuns: 1, rerunWindow: 1h", "maxRuns: 1"),
        ("maxRuns: 1", "maxRuns: 1, require: false"),
        ("require: [args.n > 1, args.ok]", "require: false"),
    ],
)
def test_only_the_last_tools_loosening_is_held(looser, stricter):
    def manifest(rules, after=""):
        return f"[{{name: a}}, {{name: b}}, {{name: c, {rules}}}, {after}]"

    assert "'c'" in sign(manifest(stricter), manifest(looser))
    assert sign(manifest(looser), manifest(stricter)) is None
    assert sign(manifest(stricter, "{name: d}"), manifest(looser, "{name: d}")) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("require: args.n <= 500", "require: args.n <= 100"),
        ("validFor: 1m, blockedBy: c", "validFor: 1h, blockedBy: c"),
        ("undoneBy: a, blockedBy: c", "blockedBy: c"),
    ],
)
def test_a_change_that_cannot_be_judged_is_held_both_ways(one, other):
    one, other = (f"[{{name: a}}, {{name: c, {rules}}}]" for rules in (one, other))
    assert "'c'" in sign(one, other) and "'c'" in sign(other, one)


@pytest.mark.parametrize(
    ("last", "held_if_unlisted"),
    [
        ("{name: c, maxRuns: 1, prerequisites: a}", "allow"),
        ("{name: c, event: true}", "allow"),
        ("{name: c}, {name: g, covers: a, maxRuns: 1}", "allow deny"),
        ("{name: c, requiredBeforeFinish: true}", "allow deny"),
        ("{name: c, keep: {n: args.n}}", "allow deny"),
    ],
)
def test_the_last_entries_going_is_held_where_it_may_allow_more(last, held_if_unlisted):
    for unlisted in ("allow", "deny"):
        text = f"{{unlisted: {unlisted}, tools: [{{name: a}}, %s]}}"
        assert bool(sign(text % last, text % "")) == (unlisted in held_if_unlisted)


def test_a_last_tool_with_a_new_name_is_held():
    text = "[{name: a}, %s]"
    assert "'pay_out'" in sign(text % "{name: pay_out, maxRuns: 1}", text % "{name: pay}")
    assert sign(text % "{name: pay_out, maxRuns: 1}, {name: z}", text % "{name: z}") is None


def test_a_lease_may_be_cut_too():
    old, new = (load(f"{{lease: {lease}, tools: [{{name: a}}]}}").rules for lease in ("30m", "30"))
    assert "lease" in sign_of_truncation(old, new, ["tools"])
    assert sign_of_truncation(old, new, ["lease"]) is None
    assert sign_of_truncation(new, old, ["tools"]) is None


def test_other_edits_load():
    old = "{mode: shadow, tools: [{name: a, description: Old words., maxRuns: 1, show: id}]}"
    assert sign(old, "[{name: a, description: New., maxRuns: 1}]") is None


def test_a_definition_may_be_cut_too():
    text = "tools: [{name: pay, needsApproval: args.n > 0 && large}]\ndefine:\n  large: args.n > "
    old, looser = (load(text + bound).rules for bound in ("50", "500"))
    assert "definition" in sign_of_truncation(old, looser, ["tools"])
    assert sign_of_truncation(old, looser, ["tools", "define"]) is None


def test_rules_are_compared_with_their_definitions_written_out():
    text = "define: {most: 50}\ntools:\n- name: pay\n  require: args.n < most\n"
    assert "'pay'" in sign(text + "  define: {most: 5}", text)
