"""`readOnly`, and MCP's hint that stands for it."""

import json

import pytest

from toollatch.authoring.phrases import phrases
from toollatch.codec.typed import describe_response, load_request, rules_of
from toollatch.manifest import ManifestError, as_document, load
from toollatch.rules import Rules
from toollatch.v1 import latch_pb2 as pb

HINT = "annotations: {title: Look, readOnlyHint: true}"


def assert_round_trips(rules, in_force=None):
    described = describe_response(rules)
    assert rules_of(described) == rules
    assert load(json.dumps(as_document(rules))).rules == rules
    assert load_request(pb.RegisterRequest(tools=described.tools), rules).rules == rules
    assert load_request(pb.RegisterRequest(tools=described.tools), in_force).rules == rules


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("readOnly: true", True),
        (HINT, True),
        ("annotations: {read_only_hint: true}", True),
        (f"{HINT}, readOnly: null", True),
        (f"{HINT}, readOnly: false", False),
        ("annotations: {readOnlyHint: false}, readOnly: true", True),
        ("annotations: {readOnlyHint: false}", False),
        ("annotations: {readOnlyHint: null}", False),
        ("annotations: {readOnlyHint: mostly}", False),
        ("annotations: [readOnlyHint]", False),
        (f"asData: {{{HINT}}}", False),
        (f"{HINT}, event: true", False),
        (f"{HINT}, covers: '*'", False),
    ],
)
def test_what_makes_a_tool_read_only(keys, expected):
    rules, warnings = load(f"[{{name: look, {keys}}}, {{name: pay}}]")
    assert (rules.tools[0].read_only, warnings) == (expected, ())
    assert_round_trips(rules)


def test_in_a_toolset_that_0_2_stored_both_stay_data():
    data = {"annotations": {"readOnlyHint": True}, "readOnly": True}
    tool = {"name": "look", "data": json.dumps(data, separators=(",", ":")), "keep_result": True}
    stored = json.dumps({"format": 2, "rules": {"tools": [tool]}}, separators=(",", ":")).encode()
    rules = Rules.decode(stored)
    assert (rules.tools[0].read_only, rules.encode()) == (False, stored)
    assert json.loads(describe_response(rules).tools[0].data) == data
    assert_round_trips(rules, in_force=rules)


def test_tools_of_one_name_are_read_only_if_all_are():
    def namespace(name, keys):
        return f"{{type: namespace, name: {name}, tools: [{{name: get, {keys}}}]}}"

    [tool] = load(f"[{namespace('a', HINT)}, {namespace('b', 'title: B')}]").rules.tools
    assert not tool.read_only


def test_an_event_cannot_be_read_only():
    with pytest.raises(ManifestError, match="readOnly: an event is no call"):
        load("{name: turn, event: true, readOnly: true}")


def test_on_a_group_it_speaks_only_of_the_groups_keep():
    text = "[{name: a, readOnly: true}, {name: g, covers: a, readOnly: true, %s}]"
    rules, warnings = load(text % "keep: {n: result.n}")
    assert ([*phrases(rules.tools[0])], warnings) == (["changes nothing"], ())
    assert "its keep is a look-up" in phrases(rules.tools[1])
    (warning,) = load(text % "").warnings
    assert "put it on each tool" in warning
