"""`toollatch compare`. A search here is bounded by its conversations, and never by time."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from bench.mutants import mutants
from tests.support.sidecar import TOOLLATCH
from toollatch.authoring.compare import report
from toollatch.authoring.compare.search import Search
from toollatch.manifest import as_document, load
from toollatch_sidecar.cli import compare as command

EXAMPLES = Path(__file__).parents[3] / "examples"
ONCE_AN_ORDER = "[{name: refund, limits: {once: {max: 1, per: [args.order_id], scope: toolset}}}]"
REFUNDS = """
- name: get_order
  keep:
    total: {key: args.order_id, value: result.total}
- name: refund
  prerequisites: [{tool: get_order, same: [order_id]}]
  require: [args.amount <= kept.total(args.order_id)]
  needsApproval: args.amount > 500
  limits:
    daily: {max: 2000, sum: args.amount, per: [context.customer], window: 1d, scope: toolset}
"""


@pytest.fixture
def compare(run, monkeypatch):
    """On the command's clock, each conversation takes a second."""
    clock = type("Clock", (), {"monotonic": itertools.count().__next__})
    monkeypatch.setattr(command, "time", clock)
    monkeypatch.setattr("toollatch.authoring.compare.search._SHRINK_SECONDS", 600)

    def compare(old, new, *options, tries=300, **files):
        args = "compare", "old.yaml", "new.yaml", "--seconds", tries, *options
        return run(*args, old_yaml=old, new_yaml=new, **files)

    return compare


def differences(result):
    return {(one["looser"], one["rule"]): one for one in json.loads(result.stdout)["differences"]}


def test_an_intent_shows_the_double_refund(run, compare):
    result = compare(ONCE_AN_ORDER, REFUNDS, "--intent", "--save", "found.yaml")
    assert result.exit_code == 1
    title, look_up, first, second, *_ = result.stdout.splitlines()
    assert title == "NEW allows what OLD refuses, by refund.once:"
    assert look_up.startswith("  1. The agent calls get_order {")
    assert first.startswith("  2. The agent calls refund {")
    assert second.startswith("  3. The agent calls refund {") and "NEW allows it" in second
    assert "1 difference found" in result.stdout
    assert run("test", "found.yaml").exit_code == 0

    mended = REFUNDS + "    once: {max: 1, per: [args.order_id], scope: toolset}\n"
    assert compare(ONCE_AN_ORDER, mended, "--intent").exit_code == 0
    assert run("test", "found.yaml").exit_code == 1
    assert (True, "unlisted") in differences(compare(ONCE_AN_ORDER, mended, "--json"))


PAY = "[{name: a, validFor: 1h}, {name: pay, %s}]"


@pytest.mark.parametrize(
    ("strict", "loose", "rule", "steps"),
    [
        ("require: args.n < 100", "require: args.n <= 100", "require[0]", 1),
        ("needsApproval: args.n > 500", "needsApproval: args.n > 501", "needsApproval", 1),
        ("maxRuns: 20", "maxRuns: 21", "maxRuns", 21),
        ("rerun: disabled", "rerun: disabled, rerunWindow: 1d", "rerun", 3),
        ("prerequisites: {tool: a, same: [id]}", "prerequisites: a", "prerequisites", 2),
        ("blockedBy: a", "", "blockedBy", 2),
        ("requiredBeforeFinish: true", "", "requiredBeforeFinish", 1),
        ("limits: {n: {max: 1, counts: running}}", "", "n", 2),
        ("limits: {n: {max: 1, scope: toolset}}", "limits: {n: {max: 1}}", "n", 3),
        ("limits: {n: {max: 1, counts: attempts}}", "limits: {n: {max: 1}}", "n", 2),
        ("idempotentFor: 1h", "", "idempotentFor", 2),
        (
            "require: now < timestamp('2030-01-01T00:00:00Z')",
            "require: now < timestamp('2030-01-02T00:00:00Z')",
            "require[0]",
            2,
        ),
        (
            "rerun: allowedWithDifferentParameters, compareParameters: id",
            "rerun: allowedWithDifferentParameters",
            "rerun",
            2,
        ),
        ("""require: "!args.c.matches('^rm +-r')" """, "require: args.c != ''", "require[0]", 1),
    ],
)
def test_a_looser_rule_is_shown_by_a_shortest_conversation(
    run, compare, strict, loose, rule, steps
):
    result = compare(PAY % loose, PAY % strict, "--json")
    assert (False, f"pay.{rule}") in differences(result)
    result = compare(PAY % strict, PAY % loose, "--json", "--save", "found.yaml")
    assert result.exit_code == 1
    assert len(differences(result)[True, f"pay.{rule}"]["steps"]) == steps
    assert run("test", "found.yaml", "--manifest", "new.yaml").exit_code == 0
    assert (
        json.loads(run("test", "found.yaml", "--manifest", "old.yaml", "--json").stdout)["passed"]
        == 0
    )


def test_a_stricter_manifest_is_reported_and_passes(compare):
    result = compare("[{name: a}]", "[{name: a, rerun: disabled}]", "--save", "found.yaml")
    assert result.exit_code == 0
    assert result.stdout.startswith("OLD allows what NEW refuses, by a.rerun:")
    assert not Path("found.yaml").exists()


def test_with_no_finding_it_says_what_it_tried_and_never_reached(compare):
    rules = "[{name: a, rerun: disabled}, {name: b, require: size(args.list) > 90}]"
    result = compare(rules, rules, tries=50)
    assert result.exit_code == 0
    assert result.stdout.startswith("0 differences found in 50 conversations")
    assert "There may be others." in result.stdout
    assert "Never seen to both allow and refuse: 'b.require[0]'\n" in result.stdout
    assert "OLD and NEW have the same rules" in result.stdout
    edited = compare(rules, rules.replace("90", "80"), tries=50)
    assert edited.stdout.endswith("Nothing looser was found, so read the edits to 'b'.\n")


def test_scenarios_and_traces_lead_where_chance_does_not(compare):
    hard = "[{name: b, require: size(args.list) > 9, %s}]"
    old, new, arguments = hard % "rerun: disabled", hard % "", {"list": [*range(10)]}
    assert compare(old, new).exit_code == 0
    scenarios = json.dumps({"scenarios": [{"steps": [{"call": "b", "arguments": arguments}]}]})
    assert compare(old, new, "--scenarios", "s.yaml", s_yaml=scenarios).exit_code == 1
    call = {"tool": "b", "arguments": arguments, "ok": True}
    traces = "\n".join(json.dumps({"calls": [call] * times}) for times in (1, 2, 3))
    result = compare(old, new, "--traces", "t.jsonl", "--json", t_jsonl=traces)
    assert json.loads(result.stdout)["recorded"] == [
        {"looser": True, "rule": "b.rerun", "calls": 3}
    ]
    assert len(differences(result)[True, "b.rerun"]["steps"]) == 2


def test_many_traces_leave_time_to_vary_them(compare):
    calls = ({"tool": "a", "arguments": {"id": n}, "ok": True} for n in range(200))
    traces = "\n".join(json.dumps({"calls": [call]}) for call in calls)
    old, new = "[{name: a, rerun: disabled}]", "[{name: a}]"
    assert compare(old, new, "--traces", "t.jsonl", tries=100, t_jsonl=traces).exit_code == 1


def test_save_overwrites_nothing(compare):
    result = compare("[{name: a}]", "[{name: b}]", "--save", "s.yaml", s_yaml="mine")
    assert result.exit_code == 2 and "--save needs a new file" in result.stderr
    assert Path("s.yaml").read_text() == "mine"


def test_a_name_is_printed_as_text(compare):
    result = compare("[{name: a}]", json.dumps([{"name": "a"}, {"name": "b\x1b[2J"}]), tries=30)
    assert "b\\x1b[2J" in result.stdout and "\x1b" not in result.stdout


def test_a_seed_gives_the_same_search_in_any_process():
    program = f"""
from pathlib import Path
from toollatch.authoring.compare.search import Search
from toollatch.manifest import load
for name in "coding", "bank":
    rules = load(Path({str(EXAMPLES)!r}, name, "tools.yaml")).rules
    search = Search(rules, rules, [], False, 7)
    for _ in range(60):
        search.try_another()
    print(search.steps, list(search._kept.values()))
"""
    python = Path(TOOLLATCH).with_name("python")
    first, second = (
        subprocess.check_output([python, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


@pytest.mark.heavy
@pytest.mark.parametrize("example", ["payments/tools.yaml", "payments/charges.yaml"])
def test_each_mutant_is_shown_by_a_scenario_that_only_it_passes(run, example):
    rules = load(EXAMPLES / example).rules
    for name, mutant in mutants(rules):
        search = Search(rules, mutant, [], False, 0)
        while not search.findings:
            assert search.conversations < 5_000, name
            search.try_another()
        scenarios = [{"steps": report.as_document(f)["steps"]} for f in search.findings.values()]
        for tools, code in (mutant, 0), (rules, 1):
            written = yaml.safe_dump(as_document(tools) | {"scenarios": scenarios})
            assert run("test", "s.yaml", s_yaml=written).exit_code == code, name
