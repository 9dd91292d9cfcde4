"""Reads one entry of a manifest's list of tools."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from toollatch.manifest.keys import ARGUMENT_SCHEMA_KEYS, TOOL_KEY_BY_FOLD
from toollatch.manifest.kinds import Key
from toollatch.manifest.parsed import JsonWriter, Written, repeated_keys
from toollatch.manifest.problems import Invalid, Report, place, shown
from toollatch.manifest.spelling import fold
from toollatch.manifest.strays import buried_rules, stray_rule, synonym
from toollatch.manifest.values import read_name
from toollatch.rules import Rerun, Tool
from toollatch.text import quoted

_SCHEMA_KEYS = frozenset(map(fold, ARGUMENT_SCHEMA_KEYS))
_STRUCTURE = _SCHEMA_KEYS | {"name", "function"}


class Entry(NamedTuple):
    tool: Tool
    arguments: frozenset[str] | None  # None unless its schema lists them


def read_tool(entry: object, position: int, writer: JsonWriter, report: Report) -> Entry | None:
    """Gives whatever could be read, so that one mistake does not hide the others."""
    try:
        levels = _levels(entry)
        name = _name(levels)
    except Invalid as problem:
        line = f" (line {entry.line})" if isinstance(entry, Written) and entry.line else ""
        report.problem(f"tool number {position}{line}", problem)
        return None
    where = place(name)
    if name != name.strip() or not name.isprintable():
        report.warn(where, "names are exact, and this one has a character that cannot be seen")
    problems_before = report.problem_count
    fields, data = read_rules(levels, TOOL_KEY_BY_FOLD, _STRUCTURE, where, report)
    data = {key: value for key, value in data.items() if fold(key) != "name"}
    if len(levels) > 1:  # OpenAI's wrapping is no part of the tool
        data = {
            key: value
            for key, value in data.items()
            if fold(key) != "function" and (key, value) != ("type", "function")
        }
    _settle_rerun(fields, name, report)
    if duty := fields.pop("duty", False):
        fields.update(required_before_finish=True, required_after=() if duty is True else duty)
    for key, value in data.items():
        _check_data(key, value, fields, name, report)
    try:
        if data and (text := writer.write(data)) != "{}":
            fields["data"] = text
    except Invalid as problem:
        report.problem(where, problem)
    tool = Tool(name, **fields)
    if report.problem_count == problems_before:
        _check_limits(tool, report)
    return Entry(tool, _arguments(data))


def read_rules(
    levels: Iterable[Mapping[Any, Any]],
    keys: Mapping[str, Key],
    structure: frozenset[str],
    where: str,
    report: Report,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The rules that `keys` define, by field, and everything else, by key."""
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    given: set[str] = set()
    for level in levels:
        for repeated in repeated_keys(level):
            if fold(repeated) in keys or fold(repeated) in structure:
                report.problem(where, f"{quoted(repeated)} is given twice")
        for spelling, value in level.items():
            key = keys.get(fold(spelling)) if isinstance(spelling, str) else None
            if key is None:
                if isinstance(spelling, str | int):
                    others[spelling if isinstance(spelling, str) else str(spelling)] = value
            elif value is None:
                continue
            elif key.name in given:
                report.problem(where, f"{key.name!r} is given twice")
            else:
                given.add(key.name)
                try:
                    fields[key.field] = key.kind.read(value)
                except Invalid as problem:
                    report.problem(f"{where}, {key.name}", problem)
    return fields, others


def values_of(mapping: Mapping[Any, Any], folded: str) -> list[Any]:
    """The values under every spelling of one key."""
    return [value for key, value in mapping.items() if isinstance(key, str) and fold(key) == folded]


def _levels(entry: object) -> list[Mapping[Any, Any]]:
    """The entry and, in OpenAI's form, the function inside it."""
    if isinstance(entry, str):
        raise Invalid(f"expected a mapping such as {{name: {quoted(entry)}}}, not a name alone")
    if not isinstance(entry, Mapping):
        raise Invalid(f"expected a mapping with a 'name', not {shown(entry)}")
    return [entry, *(inner for inner in values_of(entry, "function") if isinstance(inner, Mapping))]


def _name(levels: list[Mapping[Any, Any]]) -> str:
    given = (name for level in levels for name in values_of(level, "name") if name is not None)
    names = list(dict.fromkeys(map(read_name, given)))
    if not names:
        keys = ", ".join(shown(key) for key in list(levels[-1])[:5])
        raise Invalid("it has no 'name'" + (f", only {keys}" if keys else ""))
    if len(names) > 1:
        raise Invalid(f"it has two names, {quoted(names[0])} and {quoted(names[1])}")
    if any(isinstance(v, Mapping) for level in levels[1:] for v in values_of(level, "function")):
        raise Invalid("it has a 'function' inside its 'function'")
    return names[0]


def _settle_rerun(fields: dict[str, Any], name: str, report: Report) -> None:
    """Turns CMND's pair of booleans into one of the three values."""
    rerun = fields.get("rerun")
    with_different = fields.pop("rerun_with_different_parameters", None)
    if isinstance(rerun, Rerun) or (rerun is None and with_different is None):
        return
    if not rerun:
        fields["rerun"] = Rerun.DIFFERENT_PARAMETERS if with_different else Rerun.DISABLED
        return
    fields["rerun"] = Rerun.ALLOWED
    if with_different is False:
        report.warn(
            place(name, "rerun"),
            "true with rerunWithDifferentParameters false is read as 'allowed', which sets no "
            "limit; write 'allowed', 'disabled' or 'allowedWithDifferentParameters' to be clear",
        )


def _check_data(key: str, value: object, fields: dict[str, Any], name: str, report: Report) -> None:
    problems = list(buried_rules(value, in_tool=True))
    if stray := stray_rule(key, value, in_tool=True):
        problems = [stray]
    elif fold(key) == "tools" and holds_tools(value):
        problems = ["a tool cannot hold other tools; move them into the top-level list"]
    elif (meant := synonym(key, value)) and meant.field not in fields:
        report.warn(place(name, quoted(key)), f"is kept as data; the rule is {meant.name!r}")
    for problem in problems:
        report.problem(place(name, quoted(key)), problem)


def holds_tools(value: object) -> bool:
    return isinstance(value, list | tuple) and any(
        isinstance(item, Mapping) and ("name" in item or "function" in item) for item in value
    )


def _check_limits(tool: Tool, report: Report) -> None:
    if tool.compare_parameters and tool.ignore_parameters:
        report.problem(place(tool.name), "give compareParameters or ignoreParameters, not both")
    if tool.rerun is not Rerun.DIFFERENT_PARAMETERS and (
        tool.compare_parameters or tool.ignore_parameters
    ):
        key = "compareParameters" if tool.compare_parameters else "ignoreParameters"
        report.problem(place(tool.name, key), "it needs rerun: allowedWithDifferentParameters")
    if tool.rerun is Rerun.DISABLED and (tool.max_runs or 1) > 1:
        report.problem(
            place(tool.name, "maxRuns"),
            f"{tool.max_runs} contradicts rerun: disabled, which allows one run; remove either",
        )
    if not is_limited(tool) and (tool.rerun_window or tool.rerun_after):
        report.warn(
            place(tool.name, "rerunWindow" if tool.rerun_window else "rerunAfter"),
            "it lifts a limit, and the tool has none; add maxRuns, or a rerun other than 'allowed'",
        )


def is_limited(tool: Tool) -> bool:
    return tool.rerun is not Rerun.ALLOWED or tool.max_runs is not None


def _arguments(data: Mapping[str, Any]) -> frozenset[str] | None:
    names: set[str] = set()
    closed = False
    for key, schema in data.items():
        if isinstance(schema, Mapping) and fold(key) in _SCHEMA_KEYS:
            if any(part in schema for part in ("allOf", "anyOf", "oneOf", "$ref")):
                return None  # more may be listed there
            if isinstance(properties := schema.get("properties"), Mapping):
                names.update(map(str, properties))
                closed |= str(schema.get("additionalProperties")).lower() == "false"
    return frozenset(names) if names or closed else None
