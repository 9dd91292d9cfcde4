"""Large and hostile manifests end in rules or in a short error."""

import pytest

from toollatch.bounds import MAX_REQUEST_BYTES, MAX_STATUS_BYTES, MAX_TOOLS
from toollatch.manifest import ManifestError, load


def chain(length):
    tools = [{"name": f"tool_{n}", "prerequisites": [f"tool_{n + 1}"]} for n in range(length)]
    del tools[-1]["prerequisites"]
    return tools


def test_the_longest_chain_loads():
    assert len(load(chain(MAX_TOOLS)).rules.tools) == MAX_TOOLS


def test_one_tool_more_is_refused():
    with pytest.raises(ManifestError, match="10,000 tools"):
        load(chain(MAX_TOOLS + 1))


def test_the_longest_cycle_is_one_problem():
    tools = chain(MAX_TOOLS)
    tools[-1]["prerequisites"] = ["tool_0"]
    with pytest.raises(ManifestError, match=r"1 problem:\n.*'tool_0' needs 'tool_1'.* 9989 more"):
        load(tools)


def test_many_problems_fit_in_a_status():
    tools = [{"name": f"{n}_ツール", "blockedBy": f"{n}_ツル"} for n in range(MAX_TOOLS)]
    with pytest.raises(ManifestError) as raised:
        load(tools)
    _, first, *others, last = str(raised.value).split("\n")
    assert len(str(raised.value).encode()) <= MAX_STATUS_BYTES
    assert first.endswith("did you mean '0_ツール'?")
    assert last == f"and {MAX_TOOLS - 1 - len(others)} more"


def test_many_warnings_are_cut_short():
    warnings = load([{"name": str(n), "rerunWindow": 1} for n in range(150)]).warnings
    assert warnings[100:] == ("and 50 more warnings",)


def alias_bomb(form):
    levels = (f"l{n}: &l{n} " + form % ", ".join([f"*l{n - 1}"] * 9) for n in range(1, 30))
    return "\n".join(["name: a", "l0: &l0 {a: b}", *levels])


def holding_itself():
    tool = {"name": "a"}
    tool["owner"] = tool
    return tool


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: alias_bomb("[%s]"), "aliases expanded, it is over the limit of 16 MiB"),
        (lambda: alias_bomb("{<<: [%s]}"), "aliases expanded"),
        (lambda: " " * MAX_REQUEST_BYTES + "{}", "16 MiB"),
        (lambda: [{"name": str(n), "about": "x" * 2**20} for n in range(17)], "16 MiB"),
        (lambda: "[" * 100_000, "nest(ed|ing)"),
        (lambda: "- " * 100_000, "nested"),
        (lambda: '{"name": "a", "x": ' + "[" * 200 + "]" * 200 + "}", "nested"),
        (holding_itself, "nested"),
        (lambda: '{"name": "a", "maxRuns": ' + "9" * 5000 + "}", "maxRuns"),
    ],
)
def test_hostile_input(make, expected):
    with pytest.raises(ManifestError, match=expected):
        load(make())
