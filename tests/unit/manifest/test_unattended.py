"""`idempotentFor`, `actual`, and approval by an operator, as a manifest states them."""

import pytest
from google.protobuf.duration_pb2 import Duration

from toollatch.authoring.phrases import phrases
from toollatch.codec.typed import load_request
from toollatch.manifest import ManifestError, load
from toollatch.rules import Limit, Tool
from toollatch.v1 import latch_pb2 as pb


def tool_with(keys):
    rules, warnings = load(f"{{name: a, {keys}}}")
    assert not warnings
    return rules.tools[0]


def test_the_keys_and_their_words():
    tool = tool_with("""
        idempotent_for: 23h, needsApproval: {when: args.n > 500, By: Operator, within: 1h},
        limits: {daily: {max: 2000, sum: args.n, actual: result.n}}
    """)
    assert tool == Tool(
        "a",
        idempotent_for=23 * 3600,
        needs_approval="args.n > 500",
        operator_within=3600,
        limits=(Limit("daily", "2000", "args.n", actual="result.n"),),
    )
    assert list(phrases(tool)) == [
        "safe to retry for 23h",
        "daily: at most 2000 of args.n (then result.n)",
        "needs approval by an operator within 1h if args.n > 500",
    ]


def test_an_operator_is_asked_about_every_call_for_a_day_unless_it_says_otherwise():
    expected = Tool("a", needs_approval=True, operator_within=86_400)
    typed = pb.RegisterRequest(tools=[pb.Tool(name="a", operator_within=Duration(seconds=86_400))])
    assert tool_with("needsApproval: {by: operator}") == expected
    assert load_request(typed).rules.tools == (expected,)
    assert tool_with("needsApproval: {by: operator, when: false}") == Tool("a")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("idempotentFor: 15m", "lease must end while its key is honoured, and it is 15m"),
        ("idempotentFor: 1d, isLongRunningTool: true", "this tool has none"),
        ("idempotentFor: 1d, covers: b", "only a tool can pass a key on"),
        ("idempotentFor: 1d, event: true", "only a tool can pass a key on"),
        ("idempotentFor: true", "expected a duration"),
        ("idempotantFor: 1d", "did you mean 'idempotentFor'"),
        ("limits: {x: {max: 5, actual: result.n}}", "'actual' corrects the 'sum'"),
        ("limits: {x: {max: 5, sum: 1, actual: result.n, counts: running}}", "'actual' corrects"),
        ("limits: {x: {max: 5, sum: 1, actual: result.n > 1}}", "x.actual, column 1: it gives a"),
        ("limits: {x: {max: 5, sum: 1, actual: used.x()}}", "`used` can be read only before"),
        ("limits: {x: {max: 5, sum: 1}}, actual: result.n", "move it into a limit"),
        ("needsApproval: {when: args.n > 1}", "it needs 'by'"),
        ("needsApproval: {by: manager}", "needsApproval.by: expected operator, not 'manager'"),
        ("needsApproval: {by: operator, when: result.n > 1}", "`result` can be read only"),
        ("needsApproval: {by: operator, witin: 1h}", "did you mean 'within'"),
        ("needsApproval: operator", "there is no `operator`"),
        # After a slip in indentation, the chat could approve, or a yes would last a day.
        ("needsApproval: true, by: operator", "move it into 'needsApproval'"),
        ("needsApproval: null, by: operator", "move it into 'needsApproval'"),
        ("needsApproval: {by: operator}, within: 1h", "move it into 'needsApproval'"),
    ],
)
def test_what_is_refused(keys, expected):
    with pytest.raises(ManifestError, match=expected):
        load(f"[{{name: a, {keys}}}, {{name: b}}]")


def test_data_that_looks_like_a_part_of_a_rule_loads_again():
    rules = load("{name: a, limits: {x: {max: 1}}, asData: {by: operator, window: 1h}}").rules
    assert load(rules).rules == rules


def test_the_lease_of_an_including_file_counts(tmp_path):
    (tmp_path / "tools.yaml").write_text("{name: a, idempotentFor: 1h}")
    (tmp_path / "top.yaml").write_text("{include: tools.yaml, lease: 2h}")
    with pytest.raises(ManifestError, match=r"tools\.yaml: tool 'a', idempotentFor: .* it is 2h"):
        load(tmp_path / "top.yaml")
