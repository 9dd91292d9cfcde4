"""Matches the report of a call against a list of shapes. Whatever is not listed is unknown.

A table is a JSON file in this folder, so that other languages can read it too. The first of its
`shapes` that fits decides. A shape has:

    why      What it proves, for the reader.
    when     What the report must hold, by dotted path, in which a number is a place in a list.
    fields   Optional. All the fields that an object may have, by its path. With any other, the
             call is unknown, since a new field may change what the rest means.
    ending   succeeded, failed, error, running or unknown (see `Ending`); or else
    shapes   a list like the table's own, which then decides alone.

A value in `when` is met by an equal one, and null also by none. A list is met as any of its items
is. An object is met by any value but null that passes its tests: `min` and `max`, for numbers or
ISO dates, or `matches`, which searches text (in any case, with `ignoreCase`). In a pattern,
`{tool}` stands for the report's `tool`. Write patterns that Python and JavaScript read alike.
"""

import json
import os
import re
from functools import cache

from toollatch.outcomes import Any

_SUCCEEDED, _FAILED, _UNKNOWN = 1, 2, 3  # as `Outcome` has them


class Ending:
    """What to record. `Outcome(ending.outcome)` is the enumeration's member."""

    def __init__(
        self, outcome: int, tool_error: bool = False, task: str = "", warning: str = ""
    ) -> None:
        self.outcome = outcome
        self.tool_error = tool_error  # the result is the tool's own error, for `failsWhen` to judge
        self.task = task  # the host's id for the call, if it goes on in the background
        self.warning = warning  # for the log; it holds no value


SUCCEEDED = Ending(_SUCCEEDED)
FAILED = Ending(_FAILED)  # the tool never started
ERROR = Ending(_UNKNOWN, tool_error=True)
UNKNOWN = Ending(_UNKNOWN)  # it was cut short, is still running, or nothing says
_ENDINGS = {"succeeded": SUCCEEDED, "failed": FAILED, "error": ERROR, "unknown": UNKNOWN}


@cache
def table(name: str) -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), f"{name}.json"), "rb") as file:
        listed: dict[str, Any] = json.load(file)
    return listed


def ending_in(name: str, report: dict[str, Any]) -> Ending:
    """`report` is in JSON's types. Each table's `about` says what it holds."""
    return _decide(table(name)["shapes"], report)


def value_at(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, list) and key.isdecimal():
            value = value[int(key)] if int(key) < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def _decide(shapes: list[dict[str, Any]], report: dict[str, Any]) -> Ending:
    tool = str(report.get("tool", ""))
    for shape in shapes:
        if not all(_meets(value_at(report, path), it, tool) for path, it in shape["when"].items()):
            continue
        for path, listed in shape.get("fields", {}).items():
            found = value_at(report, path)
            if isinstance(found, dict) and (others := sorted(found.keys() - listed)):
                names = ", ".join(repr(name[:50]) for name in others[:5])
                warning = f"the outcome is unknown, since toollatch does not know {names} in {path}"
                return Ending(_UNKNOWN, warning=warning)
        if "shapes" in shape:
            return _decide(shape["shapes"], report)
        if shape["ending"] == "running":
            return Ending(_UNKNOWN, task=_task(shape, report))
        return _ENDINGS[shape["ending"]]
    return UNKNOWN


def _meets(value: Any, wanted: Any, tool: str) -> bool:
    if isinstance(wanted, list):
        return any(_meets(value, each, tool) for each in wanted)
    if not isinstance(wanted, dict):
        return type(value) is type(wanted) and value == wanted  # in Python, False equals 0
    if value is None:
        return False
    if "matches" in wanted:
        pattern = wanted["matches"].replace("{tool}", re.escape(tool))
        flags = re.IGNORECASE if wanted.get("ignoreCase") else 0
        return isinstance(value, str) and re.search(pattern, value, flags) is not None
    least, most = wanted.get("min", value), wanted.get("max", value)
    return not wanted or (type(least) is type(value) is type(most) and least <= value <= most)


def _task(shape: dict[str, Any], report: dict[str, Any]) -> str:
    """A running shape's `task` is the path of the id, or of text in which a pattern captures it."""
    path = shape.get("task", "")
    text = str(value_at(report, path) or "")
    wanted = shape["when"].get(path)
    pattern = wanted.get("matches") if isinstance(wanted, dict) else None
    return found[1] if pattern and (found := re.search(pattern, text)) else text
