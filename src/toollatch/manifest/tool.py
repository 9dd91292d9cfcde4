"""Reads one entry of a manifest's list of tools, and writes it back."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from toollatch.formats import fold, openai
from toollatch.formats.schemas import SCHEMA_KEYS
from toollatch.formats.tools import ListedTool, wrapper_keys
from toollatch.manifest.foreign import HOW_TO_REUSE
from toollatch.manifest.keys import TOOL_KEY_BY_FOLD, TOOL_KEYS
from toollatch.manifest.kinds import Key, written
from toollatch.manifest.parsed import JsonWriter, Written, repeated_keys
from toollatch.manifest.problems import Invalid, Report, place, shown
from toollatch.manifest.strays import enclosing_rule, lookalikes, lost_rules
from toollatch.manifest.values import as_flag, read_name
from toollatch.rules import ByOperator, Rerun, Tool, set_fields
from toollatch.text import quoted

_STRUCTURE = frozenset(map(fold, (*SCHEMA_KEYS, "name")))


class Entry(NamedTuple):
    tool: Tool
    given: dict[str, Any]  # the rules that were written, by field, even those with a default value
    is_sound: bool  # nothing in it was refused


def read_tool(
    listed: ListedTool, position: int, writer: JsonWriter, report: Report
) -> Entry | None:
    """Gives whatever could be read, so that one mistake does not hide the others."""
    try:
        name = _name(listed)
    except Invalid as problem:
        line = listed.entry.line if isinstance(listed.entry, Written) else 0
        report.problem(f"tool number {position}" + (f" (line {line})" if line else ""), problem)
        return None
    where = place(name)
    if name != name.strip() or not name.isprintable():
        report.warn(where, "names are exact, and this one has a character that cannot be seen")
    problems_before = report.problem_count
    structure = _STRUCTURE.union(map(fold, listed.wrapping))
    fields, others = read_rules(listed.levels, TOOL_KEY_BY_FOLD, structure, where, report)
    wrapping = [(key, listed.levels[0][key]) for key in listed.wrapping]
    data = {k: v for k, v in others.items() if fold(k) != "name" and (k, v) not in wrapping}
    _settle_rerun(fields, name, report)
    given = dict(fields)
    if _hints_read_only(data) and not (fields.get("event") or fields.get("covers")):
        fields.setdefault("read_only", True)
    if duty := fields.pop("duty", False):
        fields.update(required_before_finish=True, required_after=() if duty is True else duty)
    if isinstance(asked := fields.get("needs_approval"), ByOperator):
        within = asked.within if asked.when else None
        fields.update(needs_approval=asked.when, operator_within=within)
    for key, value in data.items():
        if key == "enabled" and openai.is_hosted(data):
            continue  # OpenAI's own switch, for a tool that it runs itself
        for lost in lost_rules(key, value):
            report.problem(place(name, quoted(key)), lost)
        if rule := enclosing_rule(key, value, fields):
            report.problem(place(name, quoted(key)), f"it has no effect here; move it into {rule}")
    for key, warning in lookalikes(data, fields):
        report.warn(place(name, quoted(key)), warning)
    try:
        if data := data | fields.pop("as_data", {}):
            fields["data"] = writer.write(data)
    except Invalid as problem:
        report.problem(where, problem)
    return Entry(Tool(name, **fields), given, report.problem_count == problems_before)


def write_tool(tool: Tool) -> dict[str, Any]:
    """An earlier release may have stored, as data, a key that would now be read as a rule."""
    data: dict[str, Any] = json.loads(tool.data)
    wrappers, fields = wrapper_keys(data), set_fields(tool)
    like_rules = {
        key: data.pop(key)
        for key, value in list(data.items())
        if fold(key) in TOOL_KEY_BY_FOLD
        or lost_rules(key, value)
        or enclosing_rule(key, value, fields)
        or key in wrappers
        or (_hints_read_only({key: value}) and not tool.read_only)
    }
    entry = {"name": tool.name, **written(tool, TOOL_KEYS), **data}
    return entry | {"asData": like_rules} if like_rules else entry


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
            if key is None or key.is_data(value):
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
                    report.problem(f"{where}, {key.name}{problem.path}", problem)
    return fields, others


def values_of(mapping: Mapping[Any, Any], folded: str) -> list[Any]:
    """The values under every spelling of one key."""
    return [value for key, value in mapping.items() if isinstance(key, str) and fold(key) == folded]


def _hints_read_only(data: Mapping[Any, Any]) -> bool:
    """Whether it has MCP's `annotations: {readOnlyHint: true}`."""
    annotations = data.get("annotations")
    hints = values_of(annotations, "readonlyhint") if isinstance(annotations, Mapping) else ()
    return bool(hints) and all(map(as_flag, hints))


def _name(listed: ListedTool) -> str:
    if isinstance(entry := listed.entry, str):
        raise Invalid(f"expected a mapping such as {{name: {quoted(entry)}}}, not a name alone")
    if not listed.levels:
        raise Invalid(f"expected a mapping with a 'name', not {shown(entry)}")
    given = [name for level in listed.levels for name in values_of(level, "name")]
    given.append(listed.name or None)
    names = list(dict.fromkeys(read_name(name) for name in given if name is not None))
    if not names:
        if "$ref" in listed.levels[-1]:
            raise Invalid(f"'$ref' is not followed: {HOW_TO_REUSE}")
        keys = ", ".join(shown(key) for key in list(listed.levels[-1])[:5])
        raise Invalid("it has no 'name'" + (f", only {keys}" if keys else ""))
    if len(names) > 1:
        raise Invalid(f"it has two names, {quoted(names[0])} and {quoted(names[1])}")
    for level in listed.levels[1:]:
        for key in wrapper_keys(level):
            raise Invalid(f"it has a second {quoted(key)} inside its definition")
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
