"""The commands that show rules: check, graph and schema."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from toollatch.authoring.schema import manifest_schema
from toollatch.manifest import load

ROOT = Path(__file__).parents[3]
TOOLS = """
- {name: a, event: true}
- {name: b, maxRuns: 3, rerunWindow: 60m, validFor: 90, undoneBy: a}
- name: c
  prerequisites: [{anyOf: [a, b]}, {tool: b, same: {x: y}}]
  rerun: allowedWithDifferentParameters
  compareParameters: x
  rerunAfter: a
  needsApproval: true
- {name: d, prerequisites: {anyOf: [a, b]}, blockedBy: c, requiredBeforeFinish: {after: c}}
"""


def test_check_shows_the_rules(run):
    result = run("check", "-", stdin=TOOLS)
    assert result.exit_code == 0
    assert [" ".join(line.split()) for line in result.stdout.splitlines()] == [
        "Tool Rules",
        "a an event",
        "b at most 3 runs in 1h",
        "valid for 90s",
        "undone by a",
        "c needs a or b",
        "needs b (same x=y)",
        "once per x",
        "needs approval",
        "may run again after a",
        "d needs a or b",
        "blocked by c",
        "required before finishing, after c",
        "",
        "4 tools, mode enforce, unlisted tools denied, lease 15m, "
        f"revision {load(TOOLS).rules.revision}",
    ]


def test_check_gives_warnings(run):
    assert "listed twice" in run("check", "t.yaml", t_yaml="[{name: a}, {name: a}]").stderr
    report = json.loads(run("check", "t.yaml", "--json").stdout)
    assert (report["valid"], report["manifest"]) == (True, {"tools": [{"name": "a"}]})
    assert "listed twice" in report["warnings"][0]


def test_check_gives_problems(run):
    result = run("check", "t.yaml", t_yaml="{name: a, maxRun: 1}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "t.yaml: the manifest has 1 problem:\n- tool 'a'" in result.stderr
    result = run("check", "t.yaml", "--json")
    assert result.exit_code == 2
    assert "did you mean 'maxRuns'?" in json.loads(result.stdout)["problems"][0]


def test_graph(run):
    assert run("graph", "-", stdin=TOOLS).stdout.split("\n    ") == [
        "flowchart LR",
        't0(["<b>a</b>"])',
        't1["<b>b</b><br>at most 3 runs in 1h<br>valid for 90s"]',
        't2["<b>c</b><br>once per x<br>needs approval"]',
        't3["<b>d</b>"]',
        'any0{{"any of"}}',
        't0 -.->|"undoes"| t1',
        "t0 --> any0",
        "t1 --> any0",
        "any0 --> t2",
        't1 -->|"same x=y"| t2',
        't0 -.->|"allows again"| t2',
        "any0 --> t3",
        't2 --x|"blocks"| t3',
        't2 -.->|"makes required"| t3\n',
    ]


def test_graph_of_some_tools(run):
    assert re.findall("<b>(.)", run("graph", "-", "b", stdin=TOOLS).stdout) == ["a", "b"]
    assert run("graph", "-", "e", stdin=TOOLS).exit_code == 2


def test_a_name_is_only_text_in_a_graph(run):
    name = '_a_b_ "] --> <i>`x`</i> #35; %%{init}%% fa:fa-ban $$y$$'
    text = run("graph", "-", stdin=json.dumps({"name": name})).stdout
    (label,) = re.fullmatch(r'flowchart LR\n +t0\["<b>((?:[\w ]|#\d+;)+)</b>"\]\n', text).groups()
    assert label.startswith("#95;a_b#95;")
    assert re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), label) == name


def test_the_docs_graph_is_current(run):
    page = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    [(rules, graph)] = re.findall(r"```yaml\n([^`]*)```\s*```mermaid\n([^`]*)```", page)
    assert run("graph", "-", stdin=rules).stdout == graph


VALUE_RULES = """
- {name: read, keep: {total: {key: args.id, value: result.total}}, failsWhen: result.failed}
- name: pay
  require: [{that: "args.n <=\\n  kept.total(args.id)", message: Too much.}]
  needsApproval: args.n > 500
  limits: {once: {max: 1, per: args.id, scope: toolset}, tries: {max: 5, counts: attempts}}
  keepResult: true
  show: [id, n]
- name: large
  covers: "p*"
  when: args.n > 9
  prerequisites: read
  limits: {daily: {max: 20, sum: args.n, window: 1d}, alone: {max: 1, counts: running}}
"""


def test_check_shows_rules_on_values(run):
    *rows, _, summary = run("check", "-", stdin=VALUE_RULES).stdout.splitlines()
    assert [" ".join(row.split()) for row in rows[1:]] == [
        "read fails when result.failed",
        "keeps total by args.id",
        "pay once: at most 1 run per args.id, across conversations",
        "tries: at most 5 attempts",
        "only if args.n <= kept.total(args.id)",
        "needs approval if args.n > 500",
        "a duplicate gets the earlier result",
        "shows id, n to operators",
        "covered by large",
        "large a group of p*",
        "when args.n > 9",
        "needs read",
        "daily: at most 20 of args.n in 1d",
        "alone: at most 1 run at a time",
    ]
    assert summary.startswith("2 tools, 1 group, mode enforce")


def test_the_graph_of_a_tool_has_its_groups(run):
    text = run("graph", "-", "pay", stdin=VALUE_RULES).stdout
    assert re.findall("<b>(.*)</b>", text) == ["read", "pay", "large"]
    assert 't2[["<b>large</b><br>a group of p#42;<br>when args#46;n #62; 9<br>' in text
    assert text.endswith("t0 --> t2\n")


def test_the_committed_schema_is_current(run):
    committed = (ROOT / "docs/manifest.schema.json").read_text(encoding="utf-8")
    assert committed == run("schema").stdout, "run: toollatch schema > docs/manifest.schema.json"
    Draft7Validator.check_schema(json.loads(committed))


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (TOOLS, True),
        ((ROOT / "examples/shop/tools.yaml").read_text(encoding="utf-8"), True),
        ("{type: function, function: {name: a, rerun: false}, prerequisites: null}", True),
        (VALUE_RULES, True),
        ("{name: a, limits: {b: {sum: args.n}}}", True),
        ("{name: a, limits: {b: {max: 0}}}", False),
        ("{name: a, keep: {b-c: result}}", False),
        ("{name: a, require: [{that: 'true', mesage: No.}]}", False),
        ("[]", False),
        ("{name: a, tools: [{name: b, rerun: sometimes}]}", False),
        ("{mode: loud, tools: [{name: a}]}", False),
        ("{function: {name: a, maxRuns: 0}}", False),
        ("{name: a, validFor: soon}", False),
        ("{name: a, blockedBy: {tool: a, smae: x}}", False),
    ],
    ids=range(14),
)
def test_the_schema_agrees_with_the_validator(run, text, valid):
    assert Draft7Validator(manifest_schema()).is_valid(yaml.safe_load(text)) == valid
    assert (run("check", "-", stdin=text).exit_code == 0) == valid


def test_check_shows_what_each_name_stands_for(run):
    shown = run("check", str(ROOT / "examples/bank/tools.yaml")).stdout
    assert "(every rule)   defines input as json(args.input)" in shown
    assert "filed: unlimited runs per args.account_id" in shown
