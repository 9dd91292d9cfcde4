"""Reads a whole manifest: its wrapper, the keys beside `tools`, and each tool."""

from collections.abc import Mapping, Sequence
from typing import Any

from toollatch.bounds import MAX_TOOLS
from toollatch.manifest.keys import TOOLSET_KEY_BY_FOLD
from toollatch.manifest.parsed import JsonWriter, Written
from toollatch.manifest.problems import Invalid, Report, listed, place, shown
from toollatch.manifest.relations import check_relations
from toollatch.manifest.spelling import fold, within_edits
from toollatch.manifest.strays import buried_rules, stray_rule
from toollatch.manifest.tool import Entry, holds_tools, read_rules, read_tool, values_of
from toollatch.rules import Rules
from toollatch.text import quoted

_DEFAULTS = Rules(())
_TOP = "top level"
_FORMS = "a manifest is a list of tools, a mapping with 'tools', or one tool with a 'name'"


def read_toolset(document: object, report: Report) -> Rules:
    settings: dict[str, Any] = {}
    if isinstance(document, Mapping) and (lists := values_of(document, "tools")):
        if len(lists) > 1:
            raise Invalid("'tools' is given twice")
        settings = _read_settings(document, report)
        document = lists[0]
    entries: dict[str, Entry] = {}
    writer = JsonWriter()
    for position, item in enumerate(_tool_list(document), 1):
        if (entry := read_tool(item, position, writer, report)) is None:
            continue
        first = entries.setdefault(entry.tool.name, entry)
        if first.tool != entry.tool:
            report.problem(place(entry.tool.name), "two different tools have this name")
        elif first is not entry:
            report.warn(place(entry.tool.name), "it is listed twice, identically")
        if len(entries) > MAX_TOOLS:
            raise Invalid(f"it has more than the limit of {MAX_TOOLS:,} tools")
    check_relations(entries, report)
    return Rules(tuple(entry.tool for entry in entries.values()), **settings)


def _tool_list(tools: object) -> Sequence[object]:
    if tools is None or (isinstance(tools, list | tuple | Mapping) and not tools):
        raise Invalid(f"there are no tools; {_FORMS}")
    if isinstance(tools, list | tuple):
        return tools
    if isinstance(tools, Mapping):
        if values_of(tools, "name") or values_of(tools, "function"):
            return [tools]
        raise Invalid(f"there are no tools, only the keys {listed(map(str, tools))}; {_FORMS}")
    if isinstance(tools, str) and tools.lower().endswith((".json", ".yaml", ".yml")):
        raise Invalid(f"{quoted(tools)} is a file's name; give its text, or in Python a Path")
    raise Invalid(f"there are no tools, only {shown(tools)}; {_FORMS}")


def _read_settings(document: Mapping[Any, Any], report: Report) -> dict[str, Any]:
    settings, others = read_rules(
        [document], TOOLSET_KEY_BY_FOLD, frozenset({"tools"}), _TOP, report
    )
    for key, value in others.items():
        if fold(key) == "tools":
            continue
        where = f"{_TOP}, {quoted(key)}"
        if stray := stray_rule(key, value, in_tool=False):
            report.problem(where, stray)
        elif within_edits(fold(key), "tools", 1) and holds_tools(value):
            report.problem(where, "unknown key; did you mean 'tools'?")
        elif not (isinstance(value, Written) and value.anchored):
            # Only a warning: once parsed elsewhere, a YAML template looks the same as a mistake.
            for buried in buried_rules(value, in_tool=False):
                report.warn(where, buried)
    # msgspec leaves a default out of the revision only if it is that very object.
    return {field: value for field, value in settings.items() if value != getattr(_DEFAULTS, field)}
