"""Finds the tools in any provider's list. Nothing is copied, so rules written there survive."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from toollatch.formats import anthropic, bedrock, gemini, openai
from toollatch.formats.fields import Fields, fold, inner, key_of, word

# The providers' own keys on an ordinary tool, however much they read like rules.
PROVIDER_FIELDS = frozenset(map(fold, ("allowed_callers", "defer_loading", "strict")))

ENVELOPES = ("result", bedrock.TOOL_CONFIG, "config")  # JSON-RPC, Bedrock, Gemini's SDKs
_NOT_BUILT_IN = (*openai.NAMED_TYPES, openai.NAMESPACE, "object", "")


class ListedTool(NamedTuple):
    entry: object  # as it was written, and no mapping if that was a mistake
    levels: tuple[Fields, ...] = ()  # the entry, then the definition that it wraps
    wrapping: frozenset[Any] = frozenset()  # the entry's keys that only wrap
    name: str = ""  # what its place gives it: a mapping's key, or a built-in tool's kind
    may_repeat: bool = False  # providers let built-in and namespaced tools share a name


class ToolList(NamedTuple):
    tools: list[ListedTool]
    envelopes: list[Fields]  # the mappings around the whole list, outermost first
    holders: list[Fields]  # the entries that hold tools, or stand among them, and are none
    by_name: Fields  # the mapping from names to tools, if that is its form


def read_tools(document: object) -> ToolList:
    """Takes a list, one tool, a mapping from names to tools, or a request or reply with those.

    Anything else has no tools.
    """
    found = ToolList([], [], [], {})
    while isinstance(document, Mapping) and (key := enclosed_key(document)) is not None:
        if any(document is seen for seen in found.envelopes):
            return found  # a Python mapping that holds itself
        found.envelopes.append(document)
        document = document[key]
    if isinstance(document, Mapping) and _is_keyed_by_name(document):
        found = found._replace(by_name=document)
        for name, entry in document.items():
            found.tools.append(listed({} if entry is None else entry)._replace(name=str(name)))
    elif isinstance(document, list | tuple):
        for entry in document:
            found.tools.extend(_tools_in(entry, found.holders))
    elif isinstance(document, Mapping) and _is_entry(document):
        found.tools.extend(_tools_in(document, found.holders))
    return found


def run_by_provider(entry: Fields) -> list[str]:
    """The entry's tools that the provider runs itself, so that no call of them reaches the host."""
    if built_in := built_in_keys(entry):
        return [name for name in built_in.values() if name != "computer_use"]
    if not (
        openai.is_hosted(entry)
        or word(entry, "type").startswith(anthropic.SERVER_TOOLS)
        or key_of(entry, bedrock.SYSTEM_TOOL) is not None
    ):
        return []
    tool = listed(entry)
    on_its_server = entry.get("allowed_tools") or ()  # a hosted MCP server's
    if isinstance(on_its_server, Mapping):
        on_its_server = on_its_server.get("tool_names") or ()
    return [tool.levels[-1].get("name") or tool.name, *on_its_server, *inner(entry, "configs")]


def enclosed_key(document: Fields) -> Any:
    """The key under which a request or a reply has its tools, or None."""
    if document.get("type") == openai.NAMESPACE:
        return None
    if (key := key_of(document, "tools")) is not None:
        return key
    for envelope in ENVELOPES:
        key = key_of(document, envelope)
        inner = document.get(key)
        if isinstance(inner, Mapping) and key_of(inner, "tools") is not None:
            return key
    return None


def _is_keyed_by_name(document: Fields) -> bool:
    entries = [entry for entry in document.values() if entry is not None]
    return (
        bool(entries)
        and all(isinstance(entry, Mapping) for entry in entries)
        and not any(_has_name(document[key]) for key in wrapper_keys(document))
    )


def members_key(entry: Fields) -> Any:
    """The key under which a namespace, or one of Gemini's entries, lists tools, or None."""
    key = key_of(entry, "tools" if entry.get("type") == openai.NAMESPACE else gemini.DECLARATIONS)
    members = entry.get(key)
    return key if isinstance(members, Iterable) and not isinstance(members, str) else None


def built_in_keys(entry: Fields) -> dict[Any, str]:
    """Gemini's built-in tools are keys of an entry. Gives each one's name."""
    keys = {
        key: gemini.BUILT_IN_TOOLS[fold(key)]
        for key, value in entry.items()
        if isinstance(key, str) and value is not None and fold(key) in gemini.BUILT_IN_TOOLS
    }
    return {} if keys and (_has_name(entry) or "type" in entry or wrapper_keys(entry)) else keys


def wrapper_keys(entry: Fields) -> list[Any]:
    wrappers = ("function", *bedrock.WRAPPERS, "custom" if entry.get("type") == "custom" else None)
    return [
        key
        for key, value in entry.items()
        if isinstance(key, str) and fold(key) in wrappers and isinstance(value, Mapping)
    ]


def is_cache_point(entry: Fields) -> bool:
    return key_of(entry, bedrock.CACHE_POINT) is not None and not (
        _has_name(entry) or wrapper_keys(entry)
    )


def listed(entry: object) -> ListedTool:
    """An entry that is one tool."""
    if not isinstance(entry, Mapping):
        return ListedTool(entry)
    kind = entry.get("type")
    if wrappers := wrapper_keys(entry):
        wrapping = [*wrappers, "type"] if kind == "function" else wrappers
        return ListedTool(entry, (entry, *(entry[key] for key in wrappers)), frozenset(wrapping))
    if isinstance(kind, str) and kind not in _NOT_BUILT_IN and not _has_name(entry):
        return ListedTool(entry, (entry,), name=str(kind), may_repeat=True)
    return ListedTool(entry, (entry,))


def _tools_in(entry: object, holders: list[Fields]) -> Iterator[ListedTool]:
    if not isinstance(entry, Mapping):
        yield ListedTool(entry)
        return
    key, built_in = members_key(entry), built_in_keys(entry)
    if key is None and len(built_in) == 1:
        [(key, name)] = built_in.items()
        yield ListedTool(entry, (entry, *_settings(entry[key])), frozenset([key]), name, True)
    elif key is None and not built_in and not is_cache_point(entry):
        yield listed(entry)
    else:
        holders.append(entry)
        members = () if key is None else entry[key]
        for member in [members] if isinstance(members, Mapping) else members:
            yield listed(member)._replace(may_repeat=entry.get("type") == openai.NAMESPACE)
        for key, name in built_in.items():
            yield ListedTool(entry[key], _settings(entry[key]) or ({},), name=name, may_repeat=True)


def _settings(value: object) -> tuple[Fields, ...]:
    return (value,) if isinstance(value, Mapping) else ()


def _has_name(fields: Fields) -> bool:
    return fields.get(key_of(fields, "name")) is not None


def _is_entry(fields: Fields) -> bool:
    return key_of(fields, "name") is not None or bool(
        wrapper_keys(fields) or members_key(fields) is not None
    )
