"""`toollatch test --coverage`."""

import json

RULES = """
tools:
  - {name: sign_in, requiredBeforeFinish: true}
  - {name: pay, prerequisites: sign_in, rerun: disabled, require: [args.n > 0, args.n < 900]}
  - {name: large, covers: pay, when: args.n > 100, needsApproval: true}
"""


def gaps(run, *scenarios):
    files = {
        f"s{number}_yaml": f"manifest: tools.yaml\nscenarios: [{{steps: [{steps}]}}]"
        for number, steps in enumerate(scenarios)
    }
    paths = (name.replace("_", ".") for name in files)
    report = json.loads(
        run("test", "--coverage", "--json", *paths, tools_yaml=RULES, **files).stdout
    )
    return {gap["rule"]: gap["gap"] for gap in report["uncovered"]}


def test_it_lists_what_each_rule_was_never_seen_to_do(run):
    paid = "{call: sign_in}, {call: pay, arguments: {n: 1}}"
    assert gaps(run, f"{paid}, {{call: pay, arguments: {{n: 1}}, refused: RUN_LIMIT}}") == {
        "sign_in.requiredBeforeFinish": "never refused",
        "pay.prerequisites": "never refused",
        "pay.require[0]": "never refused",
        "pay.require[1]": "never refused",
        "large.needsApproval": "never allowed or refused",
    }
    assert "  pay.require[1]: never refused\n" in run("test", "--coverage", "s0.yaml").stdout
    assert "never" not in run("test", "s0.yaml").stdout


def test_files_with_the_same_rules_count_together(run):
    refused = "{call: pay, arguments: {n: %d}, refused: %s}"
    refusals = [(0, "CONDITION_FAILED"), (900, "CONDITION_FAILED"), (200, "APPROVAL_NEEDED")]
    first = "{hidden: [pay], unfinished: [sign_in]}, {call: sign_in}, "
    second = "{call: sign_in}, {call: pay, arguments: {n: 200}, approved: true}, {hidden: [pay]}"
    assert gaps(run, first + ", ".join(refused % one for one in refusals), second) == {}


def test_an_error_is_not_the_rule_at_work(run):
    by_error = "{call: sign_in}, {call: pay, refused: CONDITION_FAILED, cause: true}"
    assert gaps(run, by_error)["pay.require[0]"] == "never allowed or refused"
