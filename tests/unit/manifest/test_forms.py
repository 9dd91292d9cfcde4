"""Manifests as people have them."""

import json
import subprocess
import sys
from datetime import timedelta
from enum import Enum

import pytest
import yaml

from toollatch.errors import InvalidArgument
from toollatch.manifest import as_document, load, parse_duration
from toollatch.rules import Reference, Rerun, Rules, Tool

PAY = Rules((Tool("pay", rerun=Rerun.DISABLED),))


def only_tool(**keys):
    return load([{"name": "pay", **keys}]).rules.tools[0]


@pytest.mark.parametrize(
    "source",
    [
        '[{"name": "pay", "rerun": "disabled"}]',
        '{"success": true, "tools": [{"name": "pay", "rerun": "disabled"}], "nextCursor": null}',
        '{"name": "pay", "rerun": "disabled"}',
        '[{"type": "function", "function": {"name": "pay", "rerun": "disabled"}}]',
        '{"type": "function", "function": {"name": "pay", "rerun": null}, "rerun": "disabled"}',
        '[{"name": "pay", "rerun": "disabled",},]',
        b'\xef\xbb\xbf[\r\n\t{"name": "pay", "rerun": "disabled"}\r\n]\r\n',
        "\ufeff---\r\nTools:\r\n- Name: pay\r\n  RE-RUN: ' Disabled '\r\n  blockedBy:\r\n---\r\n",
        "tools: {name: pay, rerun: no, blockedBy: }",
        "once: &once {rerun: disabled}\ntools: [{<<: *once, name: pay}]",
        "tools: [{rerun: disabled, <<: [{rerun: allowed, name: pay}, {name: other}]}]",
        [{"name": "pay", "rerun": Rerun.DISABLED, "runCmd": print}],
        ({"name": Enum("Names", {"PAY": "pay"}, type=str).PAY, "rerun": False},),
        {"pay": {"name": "pay", "rerun": "disabled"}}.values(),
        {"lease": "15m", "mode": "enforce", "tools": {"name": "pay", "rerun": "disabled"}},
        PAY,
    ],
)
def test_every_form_gives_the_same_rules(source):
    rules, warnings = load(source)
    assert (rules, rules.revision, warnings) == (PAY, PAY.revision, ())


def test_a_file(tmp_path):
    (tmp_path / "tools").write_text("- name: réserver", encoding="utf-8")
    assert load(tmp_path / "tools").rules == Rules((Tool("réserver"),))


@pytest.mark.parametrize(
    ("rerun", "second", "expected"),
    [
        (True, True, "allowed"),
        (True, None, "allowed"),
        (True, False, "allowed"),
        (False, True, "allowedWithDifferentParameters"),
        (False, False, "disabled"),
        (False, None, "disabled"),
        (None, True, "allowedWithDifferentParameters"),
        (None, False, "disabled"),
        (None, None, "allowed"),
        ("false", "TRUE", "allowedWithDifferentParameters"),
        ("disabled", True, "disabled"),
        ("allowed", False, "allowed"),
        ("allowedWithDifferentParams", None, "allowedWithDifferentParameters"),
        ("allowed_with_different_parameters", False, "allowedWithDifferentParameters"),
    ],
)
def test_cmnds_spellings_of_rerun(rerun, second, expected):
    rules, warnings = load({"name": "pay", "rerun": rerun, "rerunWithDifferentParameters": second})
    assert rules.tools[0].rerun == expected
    assert len(warnings) == (rerun is True and second is False)


def test_every_key():
    rules = load("""
        unlisted: Allow
        mode: SHADOW
        lease: 90
        tools:
          - {name: a, event: yes, is_long_running_tool: true, requiredBeforeFinish: true}
          - {name: b, rerun: allowedWithDifferentParams, ignoreParameters: [z, y, z]}
          - name: c
            prerequisites: [a, {any_of: [b, {Tool: a, same: id}]}, a]
            blockedBy: {tool: c, same: {z: y, x: w}}
            rerun: allowedWithDifferentParameters
            compareParameters: id
            maxRuns: 010
            rerunAfter: a
            rerunWindow: 1.1h
            undoneBy: [b]
            validFor: 1d
            needsApproval: true
            requiredBeforeFinish: {after: b}
    """).rules
    a, b = Reference("a"), Reference("b")
    assert rules == Rules(
        (
            Tool("a", event=True, long_running=True, required_before_finish=True),
            Tool("b", rerun=Rerun.DIFFERENT_PARAMETERS, ignore_parameters=("y", "z")),
            Tool(
                "c",
                prerequisites=((a,), (b, Reference("a", (("id", "id"),)))),
                blocked_by=(Reference("c", (("x", "w"), ("z", "y"))),),
                rerun=Rerun.DIFFERENT_PARAMETERS,
                compare_parameters=("id",),
                max_runs=10,
                rerun_after=(a,),
                rerun_window=3960.0,
                undone_by=(b,),
                valid_for=86400.0,
                needs_approval=True,
                required_before_finish=True,
                required_after=("b",),
            ),
        ),
        unlisted_allowed=True,
        shadow=True,
        lease=90.0,
    )


@pytest.mark.parametrize("name", ["no", "on", "true", "007", "1.10", "1e3", "1:30", "2024-01-01"])
def test_an_unquoted_yaml_name_is_its_text(name):
    first, second = load(f"""
        - name: {name}
        - name: b
          prerequisites:
            - tool: {name}
              same:
                {name}: {name}
    """).rules.tools
    assert first.name == name
    assert second.prerequisites == ((Reference(name, ((name, name),)),),)


def test_data_is_the_same_from_json_yaml_and_python():
    data = {"b": [1, 2.5, True, None, "7", "no"], "a": {"é": 10**30, "1": 3}}
    from_python = only_tool(
        a={1: 3.0, "é": 10**30, "class": Tool, "inf": float("inf")},
        b=(1, 2.5, True, None, "7", object(), "no"),
        runCmd=lambda: None,
    )
    assert json.loads(from_python.data) == data
    for write in (json.dumps, yaml.safe_dump):
        assert load(write({"name": "pay", **data})).rules.tools == (from_python,)


def test_the_revision_is_the_same_in_another_process_which_needs_no_yaml_or_protobuf():
    source = "[{'name': 'a', 'run': lambda: 0, 'tags': set('uvwxyz'), 'memory': object()}]"
    script = f"""
import sys
from toollatch.manifest import load
print(load({source}).rules.revision, {{"yaml", "google.protobuf"}} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [load({"name": "a", "tags": [*"uvwxyz"]}).rules.revision, "set()"]


@pytest.mark.parametrize(
    "data",
    [
        {"events": ["created"], "model": "gpt-5", "mode": "fast", "lease": "flat", "code": "x"},
        {"return": "text", "returns": {}, "maxRows": 9, "maxTurns": 9, "validator": "strict"},
        {"blocked": False, "listed": True, "required": ["a"], "tools": ["hammer"], "function": "f"},
        {"parameters": {"properties": {"rerun": {"type": "boolean"}, "prerequisite": {}}}},
        {"parameters": {"event": {"type": "string"}, "mode": "shadow"}},
        {"parameters": [], "jsonSchema": None},
    ],
)
def test_innocent_keys_are_data(data):
    assert json.loads(only_tool(**data).data) == data


def test_innocent_keys_beside_tools_are_ignored():
    beside = {"model": "gpt-5", "event": "updated", "release": 3, "name": "x", "events": []}
    assert load({**beside, **as_document(PAY)}) == (PAY, ())


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("90s", 90), (" 10 M ", 600), ("2h", 7200), (".5d", 43200), ("1e2", 100), (0.25, 0.25)],
)
def test_durations(written, seconds):
    assert parse_duration(written) == parse_duration(timedelta(seconds=seconds)) == seconds


@pytest.mark.parametrize(
    "written",
    [0, -1, "0s", 1e-12, "nan", float("nan"), float("inf"), "1e999", 10**400, "36526d", True],
)
def test_impossible_durations(written):
    with pytest.raises(InvalidArgument, match="duration"):
        parse_duration(written)
