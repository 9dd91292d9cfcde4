"""Which edits could be a file that is cut short."""

import pytest

from toollatch.manifest import ManifestError, load
from toollatch_sidecar.service.truncation import sign_of_truncation

EVERY_KEY = """\
unlisted: allow
tools:
  - name: look
    keep:
      total: result.total
    failsWhen: result.code != 10
    undoneBy:
      - refund
  - name: refund
    validFor: 30m
  - name: pay
    parameters:
      type: object
      properties:
        amount:
          type: integer
    prerequisites:
      - tool: look
        same:
          - amount
    blockedBy:
      - refund
    rerun: allowedWithDifferentParameters
    rerunWindow: 30d
    require:
      - args.amount > 10 && args.amount < 1000
    needsApproval: args.amount > 500 || context.new
    limits:
      daily:
        max: 2
        sum: args.amount
        per:
          - context.customer
        scope: toolset
    keepResult: true
  - name: money
    covers:
      - pay
      - refund
    when: args.amount > 0
    rerun: disabled
"""


def sign(old, new):
    return sign_of_truncation(load(old).rules, load(new).rules)


def test_every_cut_that_loads_is_noticed():
    whole, noticed = load(EVERY_KEY).rules, 0
    for length in range(len(EVERY_KEY)):
        try:
            cut = load(EVERY_KEY[:length]).rules
        except ManifestError:
            continue
        if cut != whole:
            assert sign_of_truncation(whole, cut), EVERY_KEY[:length]
            # Also where the tool that was cut was the last.
            rest = type(whole)(whole.tools[: len(cut.tools)])
            assert cut.tools == rest.tools or sign_of_truncation(rest, cut) or stricter(cut, rest)
            noticed += 1
    assert noticed > 50


def stricter(cut, rest):
    """Only what would have expired later, and blocks nothing yet."""
    return cut.tools[-1].name == "refund" and cut.tools[-1].valid_for < rest.tools[-1].valid_for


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
    ],
)
def test_only_the_last_tools_loosening_is_held(looser, stricter):
    def manifest(rules, after=""):
        return f"[{{name: a}}, {{name: b}}, {{name: c, {rules}}}, {after}]"

    assert "'c'" in sign(manifest(stricter), manifest(looser))
    assert sign(manifest(looser), manifest(stricter)) is None
    assert sign(manifest(stricter, "{name: d}"), manifest(looser, "{name: d}")) is None


@pytest.mark.parametrize(
    ("new", "missing"),
    [("abcd", ""), ("ac", ""), ("bc", ""), ("cab", ""), ("ab", "c"), ("ca", "b"), ("ax", "b")],
)
def test_only_the_last_tools_going_is_held(new, missing):
    found = sign(*([{"name": name} for name in names] for names in ("abc", new)))
    assert found == (f"it ends without the tool '{missing}'" if missing else None)


def test_other_edits_load():
    old = "{mode: shadow, tools: [{name: a, description: Old words., maxRuns: 1}]}"
    assert sign(old, "[{name: a, description: New., maxRuns: 1}]") is None
