"""Rules written into each provider's list of tools."""

import pytest

from toollatch.manifest import ManifestError, load

SCHEMA = "{type: object, properties: {id: {type: string}}}"
LISTS = [
    "[{type: function, function: {name: pay, parameters: SCHEMA, RULES}}]",
    "[{type: web_search}, {type: function, name: pay, parameters: SCHEMA, RULES}]",
    "[{type: namespace, name: billing, tools: [{name: pay, parameters: SCHEMA, RULES}]}]",
    "[{name: pay, input_schema: SCHEMA, RULES}]",
    "[{googleSearch: {}}, {functionDeclarations: [{name: pay, parameters: SCHEMA, RULES}]}]",
    "{tools: [{function_declarations: [{name: pay, parameters_json_schema: SCHEMA, RULES}]}]}",
    "{toolConfig: {tools: [{toolSpec: {name: pay, inputSchema: {json: SCHEMA}}, RULES}]}}",
    "{jsonrpc: '2.0', id: 1, result: {tools: [{name: pay, inputSchema: SCHEMA, RULES}]}}",
    "{pay: {parameters: SCHEMA, RULES}}",
]


@pytest.mark.parametrize("form", LISTS)
def test_rules_are_read_and_checked_against_the_schema(form):
    form = form.replace("SCHEMA", SCHEMA)
    rules, warnings = load(form.replace("RULES", "maxRuns: 2, show: id"))
    assert (rules.tools[-1].name, rules.tools[-1].max_runs, warnings) == ("pay", 2, ())
    assert load(rules).rules == rules
    with pytest.raises(ManifestError, match="no argument 'ids'"):
        load(form.replace("RULES", "show: ids"))


def test_settings_stand_in_any_envelope():
    rules = load("{mode: shadow, result: {unlisted: allow, tools: {pay: {}, sign_in: }}}").rules
    assert (rules.shadow, rules.unlisted_allowed, len(rules.tools)) == (True, True, 2)


def test_built_in_tools_of_one_kind_share_their_rules():
    [tool] = load("[{type: mcp, server_label: a}, {type: mcp, server_label: b}]").rules.tools
    assert (tool.name, tool.data) == ("mcp", "{}")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[{type: namespace, name: n, maxRuns: 1, tools: [{name: a}]}]", "or write a group"),
        ("[{functionDeclarations: [{name: a}], needApproval: true}]", "or write a group"),
        ("[{functionDeclarations: [{name: a}], functionDeclarations: [{name: b}]}]", "twice"),
        ("[{functionDeclarations: []}]", "no tools"),
        ("[{type: mcp, maxRuns: 1}, {type: mcp}]", "two different tools"),
        ("{pay: {maxRuns: 1}, pay: {}}", "'pay' is given twice"),
        ("{pay: {name: refund}}", "two names"),
        ("{pay: {}, limits: {daily: {max: 1}}}", "move it into that tool"),
        ("{tools: [{name: a}], limits: {daily: {max: 1}}}", "move it into that tool"),
        ("{result: {tools: [{name: a}]}, result: {tools: [{name: b}]}}", "twice"),
        ("{function: {name: a, maxRuns: 1}, function: {name: a}}", "twice"),
    ],
)
def test_no_rule_is_lost_in_the_wrapping(source, expected):
    with pytest.raises(ManifestError, match=expected):
        load(source)
