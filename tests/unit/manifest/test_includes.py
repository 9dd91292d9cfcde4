"""A manifest that is made of several files."""

import json

import pytest
from jsonschema import validate

from toollatch.authoring.scenarios import read_scenarios
from toollatch.authoring.schema import manifest_schema
from toollatch.codec.typed import load_request
from toollatch.manifest import ManifestError, as_document, load
from toollatch.v1 import latch_pb2 as pb

PAY = {"name": "pay", "description": "Pays.", "parameters": {"properties": {"sum": {}}}}
LOOK = {"name": "look", "annotations": {"readOnlyHint": True}}
PROVIDERS = json.dumps([{"type": "function", "function": PAY}, LOOK])


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Loads `main`, beside other files, whose names get `.yaml`."""
    monkeypatch.chdir(tmp_path)

    def loaded(**files):
        for name, text in files.items():
            (path := tmp_path / f"{name}.yaml").parent.mkdir(exist_ok=True)
            path.write_text(text)
        return load((tmp_path / "main.yaml").relative_to(tmp_path))

    return loaded


def test_a_providers_list_and_its_rules_are_one_toolset(loaded):
    rules, warnings = loaded(
        main="""
        include: [provider.yaml, names.yaml]
        define: {small: args.sum < most}
        tools:
          - {name: pay, require: small, description: Pays a bill.}
          - {name: look, readOnly: false}
          - {name: close}
        """,
        provider=PROVIDERS,
        names="{lease: 1m, define: {most: 5}}",
    )
    pay = PAY | {"require": "small", "description": "Pays a bill."}
    tools = [pay, LOOK | {"readOnly": False}, {"name": "close"}]
    define = {"most": 5, "small": "args.sum < most"}
    assert (rules, warnings) == load({"lease": "1m", "define": define, "tools": tools})
    assert load(json.dumps(as_document(rules))).rules == rules


def test_rules_that_need_each_other_may_be_in_two_files(loaded):
    [pay] = loaded(
        main="{include: a.yaml, tools: [{name: pay, compareParameters: id, define: {x: 1}}]}",
        a="{name: pay, rerun: allowedWithDifferentParameters, define: {y: 2}}",
    ).rules.tools
    assert (pay.compare_parameters, [one.name for one in pay.define]) == (("id",), ["y", "x"])


def test_paths_are_relative_to_their_file_and_each_is_read_once(loaded):
    files = {"sub/a": "include: [../shared.yaml]", "b": "{include: [./shared.yaml], tools: []}"}
    rules = loaded(main="include: [sub/a.yaml, b.yaml]", shared="{name: pay, maxRuns: 1}", **files)
    assert rules == load("{name: pay, maxRuns: 1}")


@pytest.mark.parametrize(
    ("main", "other", "problem"),
    [
        (
            "tools: [{name: pay, rerun: allowed}]",
            "{name: pay, rerun: disabled}",
            "main.yaml: tool 'pay', rerun: it is given in a.yaml too",
        ),
        (
            "tools: [{name: pay, rerunWithDifferentParameters: true}]",
            "{name: pay, rerun: disabled}",
            "main.yaml: tool 'pay', rerun: it is given in a.yaml too",
        ),
        (
            "tools: [{name: pay, requiredBeforeFinish: false}]",
            "{name: pay, required_before_finish: true}",
            "main.yaml: tool 'pay', requiredBeforeFinish: it is given in a.yaml too",
        ),
        (
            "lease: 1m",
            "{lease: 2m, tools: [{name: pay}]}",
            "main.yaml: top level, lease: it is given in a.yaml too",
        ),
        ("", "{mode: shadow, tools: [{name: pay}]}", "a.yaml: only the top file may loosen"),
        ("", "{unlisted: allow, tools: [{name: pay}]}", "a.yaml: only the top file may loosen"),
        (
            "tools: [{name: g, maxRuns: 1}]",
            "[{name: pay}, {name: g, covers: pay, mode: shadow}]",
            "main.yaml: tool 'g': a group in shadow mode goes in one file",
        ),
        (
            "mode: shadow",
            "[{name: pay}, {name: g, covers: pay, mode: enforce, maxRuns: 1}]",
            "main.yaml: tool 'g', mode: a toolset in shadow mode enforces nothing",
        ),
        ("tools: [{name: pays, maxRuns: 1}]", PROVIDERS, "main.yaml: tool 'pays': no list has"),
        ("tools: [{name: g, covers: pays}]", PROVIDERS, "main.yaml: tool 'g': no list has 'pays'"),
        (
            "define: {x: 1}",
            "{define: {x: 1}, tools: [{name: pay}]}",
            "main.yaml: top level, define.x: it is given in a.yaml too",
        ),
        (
            "tools: [{name: pay, inputSchema: {properties: {n: {}}}}]",
            PROVIDERS,
            "main.yaml: tool 'pay': an earlier file gives it another schema",
        ),
        ("tools: [{name: pay, maxRun: 1}]", PROVIDERS, "main.yaml: tool 'pay', 'maxRun': unknown"),
        ("", "{name: pay, maxRuns: 0}", "a.yaml: tool 'pay', maxRuns: expected"),
        ("tools: [{name: pay}]", "{name: pay, blockedBy: x}", "a.yaml: tool 'pay', blockedBy: "),
        ("tools: [{name: pay, require: args.n}]", PROVIDERS, "main.yaml: tool 'pay', require[0]"),
        ("tools: [{name: g, covers: '*'}]", "{name: g, event: true}", "a.yaml and main.yaml: tool"),
        ("tools: [{name: pay}]", "define: {x: x}", "a.yaml: top level, define.x: "),
        ("", "tools: [", "a.yaml: line 2"),
        ("tools: [{name: pay}]", "", "a.yaml: there are no tools"),
        ("tools: [{name: pay}]", "tools: 5", "a.yaml: there are no tools"),
        ("", "define: {x: 1}", "there are no tools in it, or in any file"),
        ("", "include: gone.yaml", "a.yaml: gone.yaml: cannot read"),
        ("", "include: main.yaml", "a.yaml: it includes main.yaml, which makes a cycle"),
        ("", "include: ['*.yaml']", "a.yaml: top level, include: expected one file's path"),
        ("", "include: [{path: b.yaml}]", "a.yaml: top level, include: expected a file's name"),
        ("pay: {description: Pays.}", PROVIDERS, "there are no tools, only the keys"),
    ],
)
def test_a_problem_names_its_file(loaded, main, other, problem):
    with pytest.raises(ManifestError) as raised:
        loaded(main=f"include: [a.yaml]\n{main}", a=other)
    assert raised.value.problems[0].startswith(problem)


def test_so_does_a_warning(loaded):
    [warning] = loaded(main="include: a.yaml", a="{name: pay, rerunWindow: 1h}").warnings
    assert warning.startswith("a.yaml: tool 'pay', rerunWindow: ")


def test_the_number_of_files_is_bounded(loaded):
    with pytest.raises(ManifestError, match="limit of 100 files"):
        loaded(
            main=f"include: {[f'{n}.yaml' for n in range(100)]}",
            **{str(n): "name: pay" for n in range(100)},
        )


def test_a_request_opens_no_file(loaded, tmp_path):
    loaded(main="name: pay")
    for name in "main.yaml", str(tmp_path / "main.yaml"):
        with pytest.raises(ManifestError, match="toollatch register FILE"):
            load_request(pb.RegisterRequest(manifest=json.dumps({"include": [name]})))


def test_a_scenario_file_includes_from_its_own_folder(loaded, tmp_path):
    scenarios = "{include: ../main.yaml, scenarios: [{steps: [{call: pay}]}]}"
    manifest = loaded(main="name: pay", **{"sub/test": scenarios})
    assert read_scenarios(tmp_path / "sub/test.yaml").manifest == manifest


@pytest.mark.parametrize("part", [{"include": ["a.yaml"]}, {"define": {"x": "1"}}])
def test_editors_accept_a_file_with_no_tools(part):
    validate(part, manifest_schema())
