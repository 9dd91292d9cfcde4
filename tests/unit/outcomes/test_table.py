"""The language of the tables, and that each table is written in it."""

import re
from pathlib import Path

import pytest

from toollatch import Outcome
from toollatch.outcomes import table
from toollatch.outcomes.table import ERROR, FAILED, SUCCEEDED, UNKNOWN, ending_in

SHAPES = [
    {"when": {"reply.task": {}}, "ending": "running", "task": "reply.task"},
    {
        "when": {"reply.0.text": {"matches": r"^As (\w+)"}},
        "ending": "running",
        "task": "reply.0.text",
    },
    {"when": {"error": {"matches": "^Bad arguments for {tool}:"}}, "ending": "failed"},
    {"when": {"code": -1, "version": {"min": "2026-07-28"}}, "ending": "failed"},
    {
        "when": {"tool": ["sh", "zsh"]},
        "fields": {"reply": ["code"]},
        "shapes": [
            {"when": {"reply.code": 0}, "ending": "succeeded"},
            {"when": {"reply.code": {"min": 1, "max": 123}}, "ending": "error"},
        ],
    },
    {"when": {"reply": {}, "error": None}, "ending": "succeeded"},
]


@pytest.fixture
def decide(monkeypatch):
    monkeypatch.setattr(table, "table", lambda name: {"shapes": SHAPES})
    return lambda report: ending_in("any", report)


@pytest.mark.parametrize(
    ("report", "ending"),
    [
        ({}, UNKNOWN),
        ({"reply": ""}, SUCCEEDED),
        ({"reply": [], "error": "no"}, UNKNOWN),
        ({"tool": "a.b", "error": "Bad arguments for a.b: x"}, FAILED),
        ({"tool": "a.b", "error": "Bad arguments for a_b: x"}, UNKNOWN),
        ({"code": -1, "version": "2026-07-28"}, FAILED),
        ({"code": -1, "version": "2025-11-25"}, UNKNOWN),
        ({"code": -1, "version": 2027}, UNKNOWN),
        ({"tool": "zsh", "reply": {"code": 0}}, SUCCEEDED),
        ({"tool": "sh", "reply": {"code": 123}}, ERROR),
        *(({"tool": "sh", "reply": {"code": code}}, UNKNOWN) for code in (124, False, True, "0")),
    ],
)
def test_only_a_listed_shape_gives_an_outcome(decide, report, ending):
    assert decide(report) is ending


def test_a_field_that_is_not_listed_is_named_without_its_value(decide):
    ending = decide({"tool": "sh", "reply": {"code": 0, "twist": "secret"}})
    assert (Outcome(ending.outcome), ending.tool_error) == (Outcome.UNKNOWN, False)
    assert "'twist'" in ending.warning
    assert "secret" not in ending.warning


@pytest.mark.parametrize("reply", [{"task": "b7"}, [{"text": "As b7, it goes on"}]])
def test_a_call_in_the_background_is_unknown_and_gives_its_task(decide, reply):
    ending = decide({"reply": reply})
    assert (Outcome(ending.outcome), ending.task) == (Outcome.UNKNOWN, "b7")


def check(shapes):
    for shape in shapes:
        assert shape.keys() <= {"why", "when", "fields", "ending", "task", "shapes"}
        assert shape["why"]
        for wanted in shape["when"].values():
            for each in wanted if isinstance(wanted, list) else [wanted]:
                if isinstance(each, dict):
                    assert each.keys() <= {"min", "max"} or each.keys() <= {"matches", "ignoreCase"}
                    re.compile(each.get("matches", ""))
        if "shapes" in shape:
            check(shape["shapes"])
        else:
            assert shape["ending"] in ("succeeded", "failed", "error", "running", "unknown")


def test_every_table_is_well_formed():
    for path in Path(table.__file__).parent.glob("*.json"):
        check(table.table(path.stem)["shapes"])
