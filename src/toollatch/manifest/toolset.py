"""Reads and writes one document: its wrapper, the keys beside `tools`, and each tool."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from toollatch.bounds import MAX_TOOLS
from toollatch.formats import fold
from toollatch.formats.tools import ToolList, enclosed_key, members_key, read_tools
from toollatch.manifest.foreign import HOW_TO_REUSE, WHERE_RULES_GO, is_file_name, refers_elsewhere
from toollatch.manifest.keys import TOOL_KEY_BY_FOLD, TOOLSET_KEY_BY_FOLD, TOOLSET_KEYS
from toollatch.manifest.kinds import written
from toollatch.manifest.parsed import JsonWriter, Written, repeated_keys
from toollatch.manifest.problems import TOP, Invalid, Report, listed, place, shown
from toollatch.manifest.strays import lost_beside_tools, lost_rules
from toollatch.manifest.tool import Entry, read_rules, read_tool, values_of, write_tool
from toollatch.rules import Rules, Tool
from toollatch.text import quoted

TOO_MANY_TOOLS = f"it has more than the limit of {MAX_TOOLS:,} tools"
_FORMS = (
    "a manifest is a list of tools, a mapping with 'tools', a mapping from names to tools, "
    "or one tool with a 'name'"
)


def read_document(
    document: object, writer: JsonWriter, report: Report, is_included: bool
) -> tuple[dict[str, Any], dict[str, Entry]]:
    """The keys beside `tools`, by field, and the entries, by name."""
    found = _tools_in(document, is_included)
    settings = _read_settings(found.envelopes, report)
    for holder in found.holders:
        _check_holder(holder, report)
    entries: dict[str, Entry] = {}
    for position, item in enumerate(found.tools, 1):
        if (entry := read_tool(item, position, writer, report)) is None:
            continue
        tool = entry.tool
        first = entries.setdefault(tool.name, entry).tool
        if first == tool:
            if first is not tool and not item.may_repeat:
                report.warn(place(tool.name), "it is listed twice, identically")
        elif item.may_repeat and _undescribed(first) == _undescribed(tool):
            tool = replace(_undescribed(tool), read_only=first.read_only and tool.read_only)
            entries[tool.name] = Entry(tool, entry.given | entries[tool.name].given, entry.is_sound)
        else:
            report.problem(place(tool.name), "two different tools have this name")
        if len(entries) > MAX_TOOLS:
            raise Invalid(TOO_MANY_TOOLS)
    return settings, entries


def as_document(rules: Rules) -> dict[str, Any]:
    """The manifest in its usual spelling, without defaults. It loads back to equal rules."""
    return {**written(rules, TOOLSET_KEYS), "tools": list(map(write_tool, rules.tools))}


def _undescribed(tool: Tool) -> Tool:
    """Only its rules. Two namespaces' tools of one name may differ in the rest, as in schema."""
    return replace(tool, data="{}", read_only=False)


def _tools_in(document: object, is_included: bool) -> ToolList:
    """One file of several may have no tools."""
    may_lack_tools = is_included
    if isinstance(document, Mapping):
        may_lack_tools |= any(isinstance(one, str | list) for one in values_of(document, "include"))
        keys = {fold(str(key)) for key in document} - {"$schema"}
        if may_lack_tools and keys and keys <= TOOLSET_KEY_BY_FOLD.keys():
            return ToolList([], [document], [], {})
    found = read_tools(document)
    for envelope in found.envelopes:
        key = enclosed_key(envelope)
        if len(values_of(envelope, fold(key))) > 1 or key in repeated_keys(envelope):
            raise Invalid(f"{fold(key)!r} is given twice")
        document = envelope[key]
    if not found.tools and not (may_lack_tools and found.envelopes and not document):
        raise Invalid(_no_tools(document))
    for name in repeated_keys(found.by_name):
        raise Invalid(f"the tool {quoted(name)} is given twice")
    for name, value in found.by_name.items():
        if (rule := TOOL_KEY_BY_FOLD.get(fold(str(name)))) and rule.suggested_by(value):
            raise Invalid(f"{rule.name!r} is a rule of one tool; move it into that tool")
        if fold(str(name)) == "defaults":
            raise Invalid(f"{quoted(name)} would be read as a tool; {WHERE_RULES_GO}")
    return found


def _no_tools(document: object) -> str:
    if is_file_name(document):
        return f"{shown(document)} is a file's name; give its text, or in Python a Path"
    if isinstance(document, Mapping) and document:
        elsewhere = any(refers_elsewhere(fold(str(key)), item) for key, item in document.items())
        cure = HOW_TO_REUSE if elsewhere else _FORMS
        return f"there are no tools, only the keys {listed(map(str, document))}; {cure}"
    if document is None or isinstance(document, list | tuple | Mapping):
        return f"there are no tools; {_FORMS}"
    return f"there are no tools, only {shown(document)}; {_FORMS}"


def _read_settings(envelopes: list[Mapping[Any, Any]], report: Report) -> dict[str, Any]:
    inward = frozenset(map(enclosed_key, envelopes))
    settings, others = read_rules(envelopes, TOOLSET_KEY_BY_FOLD, frozenset(), TOP, report)
    templates = [envelope.aliased for envelope in envelopes if isinstance(envelope, Written)]
    for key, value in others.items():
        is_template = any(key in keys for keys in templates)
        if key not in inward and (lost := lost_beside_tools(key, value, is_template=is_template)):
            report.problem(f"{TOP}, {quoted(key)}", lost)
    return settings


def _check_holder(holder: Mapping[Any, Any], report: Report) -> None:
    """An entry that only holds tools, such as a namespace, can have no rules."""
    name, members = holder.get("name"), members_key(holder)
    where = f"the entry {shown(name)}" if name else "an entry that holds tools"
    if members in repeated_keys(holder):
        report.problem(where, f"{quoted(members)} is given twice")
    for key, value in holder.items():
        if not isinstance(key, str) or key == members or value is None:
            continue
        rule = TOOL_KEY_BY_FOLD.get(fold(key))
        if (rule and not rule.is_data(value)) or lost_rules(key, value):
            report.problem(
                f"{where}, {quoted(key)}",
                "a rule has no effect here; move it into a tool, or write a group",
            )
