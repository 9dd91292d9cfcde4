"""Keys that restrict a tool in other products' files, and would do nothing in ours."""

import json

import pytest

from toollatch import Latch
from toollatch.codec.typed import describe_response, load_request, rules_of
from toollatch.manifest import ManifestError, load
from toollatch.rules import Rules, Tool
from toollatch.v1 import latch_pb2 as pb

INCLUDE = "write 'include: [FILE]'"
NEEDS_A_FILE = "followed only in a manifest that is read from its file"
SWITCH = "'require: false'"
IN_ITS_TOOL = "write each rule in its tool"


def problem(source):
    with pytest.raises(ManifestError) as raised:
        load(source)
    (found,) = raised.value.problems
    return found


@pytest.mark.parametrize(
    ("beside", "cure"),
    [
        ("include: [money.yaml]", NEEDS_A_FILE),
        ("include: money", NEEDS_A_FILE),
        ("include: [reasoning.encrypted_content, message.yaml]", NEEDS_A_FILE),
        ("Extends: common.yaml", INCLUDE),
        ("imports: [{path: a.json}]", INCLUDE),
        ("$ref: '#/common'", INCLUDE),
        ("inherit_from: base", INCLUDE),
        ("base: ../common.yml", INCLUDE),
        ("rules: rules.yaml", INCLUDE),
        ("more: !include more.yaml", INCLUDE),
        ("deny: [pay]", SWITCH),
        ("disallowedTools: pay", SWITCH),
        ("allowed_tools: [look]", SWITCH),
        ("blacklist: [pay]", SWITCH),
        ("permissions: {deny: [pay]}", SWITCH),
        ("default: deny", SWITCH),
        ("enabled: false", SWITCH),
        ("defaults: {rerun: disabled}", IN_ITS_TOOL),
        ("defaults: &unused {rerun: disabled}", IN_ITS_TOOL),
        ("defaults: {enabled: false}", IN_ITS_TOOL),
        ("definitions: {write: {needsApproval: true}}", IN_ITS_TOOL),
        ("overrides: [{tool: pay, set: {maxRuns: 1}}]", IN_ITS_TOOL),
        ("rules: [{tool: pay, action: deny}]", IN_ITS_TOOL),
        ("policies: {pay: never twice}", IN_ITS_TOOL),
        ("groups: {money: [pay]}", IN_ITS_TOOL),
        ("requireApproval: [pay]", IN_ITS_TOOL),
        ("settings: {lease: 1h}", "move it beside 'tools'"),
    ],
)
def test_beside_tools(beside, cure):
    assert cure in problem(f"{beside}\ntools: [{{name: pay}}]")


ON_A_TOOL = [
    ("disabled: true", SWITCH),
    ("disabled: 1", SWITCH),
    ("disabled: until the audit", SWITCH),
    ("enabled: false", SWITCH),
    ("enabled: 'no'", SWITCH),
    ("enabled: context.staff", SWITCH),
    ("is_enabled: off", SWITCH),
    ("hidden: yes", SWITCH),
    ("allowed: false", SWITCH),
    ("deny: [args.sum > 5]", SWITCH),
    ("denyIf: args.sum > 5", SWITCH),
    ("status: Disabled", SWITCH),
    ("permission: deny", SWITCH),
    ("permission: ask", "'needsApproval: true'"),
    ("extends: write", INCLUDE),
    ("$ref: '#/definitions/write'", INCLUDE),
    ("rules: [{maxRuns: 1}]", "a key of the tool itself"),
    ("policies: [no_repeats]", "a key of the tool itself"),
    ("_meta: {toollatch: {maxRuns: 1}}", "move it out"),
]


@pytest.mark.parametrize(("keys", "cure"), ON_A_TOOL)
def test_on_a_tool(keys, cure):
    assert cure in problem(f"[{{name: pay, {keys}}}]")
    assert cure in problem(f"[{{type: function, function: {{name: pay, {keys}}}}}]")
    assert cure in problem(f"{{pay: {{{keys}}}}}")
    assert "write a group" in problem(f"[{{functionDeclarations: [{{name: pay}}], {keys}}}]")


@pytest.mark.parametrize("keys", [keys for keys, _ in ON_A_TOOL])
def test_in_a_stored_toolset_they_stay_data(keys):
    data = load(f"{{name: pay, asData: {{{keys}}}}}").rules.tools[0].data
    rules = Rules.decode(Rules((Tool("pay", data=data),)).encode())
    described = describe_response(rules)
    assert load(rules).rules == rules_of(described) == rules
    assert load_request(pb.RegisterRequest(tools=described.tools), rules).rules == rules


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        ("tools: [{name: a}, {$ref: pay.yaml}]", INCLUDE),
        ("tools: {$ref: tools.yaml}", INCLUDE),
        ("include: [a.yaml, b.yaml]", NEEDS_A_FILE),
        ("tools: {defaults: {rerun: disabled}, pay: {}}", IN_ITS_TOOL),
        ("[{name: 'delete_*', needsApproval: true}]", "write a group, with covers: ['delete_*']"),
    ],
)
def test_in_place_of_a_tool(source, cure):
    assert cure in problem(source)


def test_the_cure_switches_a_tool_off():
    chat = Latch("[{name: a}, {name: b, require: false}]", state="memory").conversation("c")
    assert (list(chat.query().available), chat.admit("b").allowed) == (["a"], False)


@pytest.mark.parametrize(
    "template",
    [
        "defaults: &once {maxRuns: 1}",
        "definitions: {once: &once {maxRuns: 1}, unused: &twice {maxRuns: 2}}",
        "rules: [&once {maxRuns: 1}]",
    ],
)
def test_a_yaml_anchor_that_is_used_is_no_lost_rule(template):
    loaded = load(f"{template}\ntools: [{{name: pay, <<: *once}}]")
    assert loaded == (Rules((Tool("pay", max_runs=1),)), ())


@pytest.mark.parametrize(
    "beside",
    [
        {"include": ["reasoning.encrypted_content", "web_search_call.action.sources"]},
        {"include": [], "deny": None, "enabled": True, "reasoning": {"enabled": False}},
        {"$schema": "manifest.schema.json", "permissions": ["storage"], "status": "completed"},
        {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"name": "pay"}]}},
        {"context_management": {"edits": [{"keep": {"type": "tool_uses", "value": 3}}]}},
        {"messages": [{"content": [{"type": "tool_use", "input": {"blockedBy": "T-1"}}]}]},
        {"asData": {"defaults": {"maxRuns": 1}}},
    ],
)
def test_requests_and_replies_load(beside):
    assert load({**beside, "tools": [{"name": "pay"}]}) == (Rules((Tool("pay"),)), ())


@pytest.mark.parametrize(
    "data",
    [
        {"enabled": True, "disabled": False, "hidden": 0, "deny": [], "status": "stable"},
        {"type": "programmatic_tool_calling", "enabled": False},
        {"type": "mcp", "allowed_tools": ["a"], "require_approval": "never"},
        {"type": "mcp_toolset", "default_config": {"enabled": False}},
        {"input_examples": [{"blockedBy": "T-1", "disabled": True}], "exclude": ["secret"]},
        {"parameters": {"$ref": "#/$defs/A", "readOnly": True}, "metadata": {"read_only": True}},
        {"outputSchema": {"properties": {"prerequisites": {}, "blockedBy": True}}},
    ],
)
def test_providers_own_keys_are_data(data):
    rules, warnings = load([{"name": "a", **data}])
    assert (json.loads(rules.tools[0].data), warnings) == (data, ())
    assert load(rules).rules == rules
