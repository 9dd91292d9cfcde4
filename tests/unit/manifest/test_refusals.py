"""A rule is never dropped or misread in silence."""

import pickle
from pathlib import Path

import pytest

from toollatch.manifest import ManifestError, load
from toollatch.manifest.keys import TOOL_KEYS
from toollatch.rules import Rules, Tool


def refusal(source):
    with pytest.raises(ManifestError) as raised:
        load(source)
    return raised.value


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        *((empty, "no tools") for empty in ("", "# soon", "[]", "{}", "tools:", "3", None)),
        ("tool: [{name: a}]", "only the keys 'tool'"),
        ("tools.yaml", "is a file's name"),
        (Path("no/such/file"), "cannot read 'no/such/file'"),
        ("[a]", "tool number 1: expected a mapping such as {name: 'a'}"),
        ("- name: a\n- nmae: b", "tool number 2 (line 2): it has no 'name', only 'nmae'"),
        ('[{"name": 7}]', "expected a name, not 7"),
        ("[{name: ' '}]", "cannot be empty"),
        ([{"name": "é" * 257}], "512 bytes"),
        ('{"name": "a", "function": {"name": "b"}}', "two names"),
        ("[{name: a}, {name: a, description: b}]", "tool 'a': two different tools"),
        ('{"tools": [\n{"name": "a"}\n{"name": "b"}]}', "line 3, column 1: not valid JSON"),
        ("- name: a\n\trerun: disabled", "spaces, not tabs"),
        ("mode:\xa0shadow\ntools: [{name: a}]", "no-break space"),
        ("```yaml\nname: a\n```", "remove the ``` lines"),
        ('// Ours\n{\n"name": "a"}', "line 1, column 1: not valid JSON: it has no comments"),
        ("- name: é".encode("cp1252"), "line 1: the text is not UTF-8"),
        ("- name: a".encode("utf-16-le"), "UTF-8"),
        ("name: a\n---\nname: b", "line 3: a second YAML document"),
        ("name: !!python/name:os.name", "tag"),
        ("name: a\nrequire: ! args.paid", "line 2: the YAML tag '!' is not supported; put an"),
        ("name: a\nrequire: !has(args.force)", "starts with ! in quotes"),
        ("name: a\nrequire: args.a ? args.b : true", "whole expression in double quotes"),
        ("&a [*a]", "no anchor before it"),
        ("{name: a, <<: b}", "<< takes a mapping"),
        ("{name: a, [b]: c}", "a key must be text"),
        ("[{name: é, prerequisites: a, b}]", "'b' has no value"),
        ("{name: a, rerun:disabled}", "'rerun:disabled' has no value"),
        ('{"name": "\\ud800"}', "lone surrogate"),
        ('{"name": "a", "description": "\\ud800"}', "tool 'a': the text holds a lone surrogate"),
        ("name: \ud800", "lone surrogate"),
        ('{"name": "a", "rerun": "disabled", "rerun": null}', "'rerun' is given twice"),
        ('{"name": "a", "maxRuns": 1, "function": {"max_runs": 1}}', "'maxRuns' is given twice"),
        ("- name: a\n  rerun: disabled\n  name: b", "'name' is given twice"),
        ("tools: [{name: a}]\ntools: [{name: b}]", "'tools' is given twice"),
        ("tools: [{name: a}]\nTools: [{name: b}]", "'tools' is given twice"),
        ("tools: [{name: a}]\ntool: [{name: b}]", "did you mean 'tools'?"),
        ("{name: a, <<: {maxRuns: 1, maxRuns: 2}}", "'maxRuns' is given twice"),
        ('{"name": "a", /* once */ "rerun": "disabled"}', "did you mean 'rerun'?"),
        (Rules((Tool("a", max_runs=0),)), "maxRuns"),
    ],
)
def test_bad_documents(source, expected):
    assert expected in str(refusal(source))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("rerun: sometimes", "rerun: expected allowed, disabled or"),
        ("rerun: 1", "rerun: expected allowed"),
        ("needsApproval: 1", "needsApproval: expected true or false"),
        ("validFor: 5 minutes", "validFor: expected a duration"),
        ("rerunWindow: .inf", "rerunWindow: expected a duration"),
        *((f"maxRuns: {n}", "maxRuns: expected a whole") for n in (0, -1, 1.5, "true", 2**31)),
        ("maxRuns: 2, rerun: disabled", "contradicts"),
        ("maxRuns: 2, max-runs: 2", "'maxRuns' is given twice"),
        ("compareParameters: id", "compareParameters: it needs rerun"),
        ("ignoreParameters: id, rerun: disabled", "ignoreParameters: it needs rerun"),
        ("compareParameters: a, ignoreParameters: b", "not both"),
        ("compareParameters: []", "compareParameters: the list is empty"),
        ("prerequisites: [find_ordre]", "no tool 'find_ordre'; did you mean 'find_order'?"),
        ("blockedBy: FindOrder", "did you mean 'find_order'?"),
        ("requiredBeforeFinish: {after: x}", "requiredBeforeFinish: there is no tool 'x'"),
        ("requiredBeforeFinish: {after: []}", "empty: name the tools for 'after'"),
        ("requiredBeforeFinish: [find_order]", "expected true, false or {after"),
        ("prerequisites: [[find_order]]", "not a list"),
        ("prerequisites: [null]", "not null"),
        ("prerequisites: {anyOf: []}", "empty: nothing could meet this 'anyOf'"),
        ("prerequisites: {anyOf: find_order, same: id}", "'anyOf' stands alone"),
        ("blockedBy: {anyOf: find_order}", "unknown key 'anyOf'"),
        ("prerequisites: {tool: find_order, smae: id}", "unknown key 'smae'; did you mean 'same'?"),
        ("prerequisites: {same: id}", "needs 'tool'"),
        ("prerequisites: {tool: x, tool: find_order}", "'tool' is given twice"),
        ("prerequisites: {tool: find_order, same: []}", "'same' is empty"),
        ("prerequisites: {tool: find_order, same: {a: b, a: id}}", "'a' is given twice"),
        ("undoneBy: {tool: find_order, same: ids}", "no argument 'ids'; did you mean 'id'?"),
        (
            "undoneBy: {tool: find_order, same: id}, input_schema: {properties: {order: {}}}",
            "the schema of 'pay' has no argument 'id'",
        ),
        (
            "rerun: false, rerunWithDifferentParameters: true, compareParameters: x, "
            "parameters: {properties: {}, additionalProperties: false}",
            "no argument 'x'",
        ),
        ("undoneBy: pay", "undoneBy: it can name only other tools"),
        ("rerunAfter: {tool: pay, same: id}", "rerunAfter: it can name only other tools"),
        ("prerequisites: pay", "'pay' needs 'pay'"),
        ("prereqs: find_order", "did you mean 'prerequisites'?"),
        ("prerequsite: null", "did you mean 'prerequisites'?"),
        ("compareParams: id", "did you mean 'compareParameters'?"),
        ("undoBy: find_order", "did you mean 'undoneBy'?"),
        ("events: true", "did you mean 'event'?"),
        ("“rerun”: disabled", "did you mean 'rerun'?"),
        ("mode: shadow", "move it beside 'tools'"),
        ("lease: 1h", "move it beside 'tools'"),
        ("parameters: {type: object, rerun: disabled}", "the rule 'rerun' has no effect"),
        ("rules: {needs_approval: true}", "the rule 'needs_approval' has no effect"),
        ("tools: [{name: inner}]", "cannot hold other tools"),
    ],
)
def test_bad_rules(keys, expected):
    source = (
        f"[{{name: find_order, parameters: {{properties: {{id: {{}}}}}}}}, {{name: pay, {keys}}}]"
    )
    (problem, *_) = refusal(source).problems
    assert problem.startswith("tool 'pay'")
    assert expected in problem


@pytest.mark.parametrize(
    ("beside", "expected"),
    [
        ("mode: shadwo", "mode: expected enforce or shadow"),
        ("unlisted: true", "unlisted: expected deny or allow"),
        ("lease: 0", "lease: a duration must be above zero"),
        ("model: shadow", "did you mean 'mode'?"),
        ("unlistd: deny", "did you mean 'unlisted'?"),
        ("leese: 5m", "did you mean 'lease'?"),
        ("mode: shadow\nMode: enforce", "'mode' is given twice"),
        ("rerun: disabled", "move it into that tool"),
        ("prerequisite: a", "move it into that tool"),
    ],
)
def test_bad_keys_beside_tools(beside, expected):
    (problem,) = refusal(f"tools: [{{name: a}}]\n{beside}").problems
    assert expected in problem


TELLING_VALUES = {
    "covers": ["b"],
    "when": "args.sum > 5",
    "limits": {"daily": {"max": 5}},
    "require": [{"that": "context.paid"}],
    "keep": {"total": "result.total"},
    "show": ["sum"],
    "mode": "shadow",
    "define": {"big": "args.n > 5"},
    "trust": {"payees": "result.iban"},
}


@pytest.mark.parametrize("key", [key.name for key in TOOL_KEYS if key.name != "asData"])
def test_every_slip_of_one_letter_is_caught(key):
    value = TELLING_VALUES.get(key, True)
    for at in range(len(key)):
        before, letter, after = key[:at], key[at], key[at + 1 :]
        slips = {"", "z", letter * 2}
        typos = {before + slip + after for slip in slips} | {
            before + after[:1] + letter + after[1:]
        }
        for typo in typos:
            if typo.lower() != key.lower():
                assert f"did you mean {key!r}?" in str(refusal({"name": "a", typo: value}))


def test_a_cycle_is_named_without_the_tools_behind_it():
    tools = "[{name: d, prerequisites: a}, {name: a, prerequisites: b}, {name: c}, %s]"
    assert refusal(tools % "{name: b, prerequisites: [c, {anyOf: [a, b]}]}").problems == (
        "tool 'a', prerequisites: it can never run: 'a' needs 'b' needs 'a'",
    )
    assert len(load(tools % "{name: b, prerequisites: {anyOf: [a, c]}}").rules.tools) == 4


def test_all_problems_are_listed_at_once():
    error = refusal("[{name: a, rerun: x, maxRuns: x}, {name: b, blockedBy: [a, x]}, {}]")
    assert [problem.split(":")[0] for problem in error.problems] == [
        "tool 'a', rerun",
        "tool 'a', maxRuns",
        "tool number 3 (line 1)",
        "tool 'b', blockedBy",
    ]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_a_name_cannot_break_out_of_its_line():
    text = str(refusal({"name": "a\n\x1b[2J\u202e", "rerun": 0}))
    assert [line.isprintable() for line in text.split("\n")] == [True, True]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("rerun: disabled, validFor: 1h", "'b' needs it, but once expired"),
        ("maxRuns: 3, undoneBy: c", "add 'c' to its rerunAfter"),
        ("maxRuns: 3, undoneBy: c, rerunAfter: {tool: c, same: id}", "once undone"),
        ("maxRuns: 3, undoneBy: {tool: c, same: id}, rerunAfter: c", None),
        ("rerun: disabled, validFor: 1h, rerunWindow: 1h", None),
        ("validFor: 1h, undoneBy: c", None),
        ("rerunWindow: 1h", "the tool has none"),
        ("requires_approval: true", "the rule is 'needsApproval'"),
        ("requires_approval: true, needsApproval: true", None),
        ("x: 1}, {name: 'd '", "cannot be seen"),
        ("x: 1}, {name: a, x: 1", "listed twice"),
    ],
)
def test_warnings(keys, expected):
    warnings = load(f"[{{name: a, {keys}}}, {{name: b, prerequisites: a}}, {{name: c}}]").warnings
    assert [expected in warning for warning in warnings] == ([True] if expected else [])


@pytest.mark.parametrize(
    "rule",
    [
        "rerun: allowedWithDifferentParameters, compareParameters: order.id",
        "rerun: allowedWithDifferentParameters, ignoreParameters: order.id",
        "blockedBy: {tool: a, same: order.id}",
        "blockedBy: {tool: b, same: {order.id: id}}",
        "show: order.id",
    ],
)
def test_a_name_with_a_dot_is_no_path(rule):
    def manifest(schema):
        return f"[{{name: a, {rule}, parameters: {schema}}}, {{name: b}}]"

    for open_schema in ("null", "{properties: {order: {}}, additionalProperties: true}"):
        (warning,) = load(manifest(open_schema)).warnings
        assert "'order.id' is no path" in warning
    assert "'order.id' is no path" in str(refusal(manifest("{properties: {order: {}}}")))
    assert load(manifest("{properties: {order.id: {}}}")).warnings == ()
