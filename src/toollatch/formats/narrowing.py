"""Takes tools out of a list or a request, wherever they are nested. The input is not changed."""

from collections.abc import Callable, Container, Mapping
from copy import copy
from functools import lru_cache
from typing import Any, TypeAlias

from toollatch.errors import InvalidArgument
from toollatch.formats import bedrock, gemini, openai
from toollatch.formats.fields import Fields, fold, inner, key_of
from toollatch.formats.schemas import argument_schema
from toollatch.formats.tools import (
    ENVELOPES,
    built_in_keys,
    enclosed_key,
    is_cache_point,
    listed,
    members_key,
    wrapper_keys,
)

Names: TypeAlias = Container[str]
Narrow: TypeAlias = Callable[[Any, Names], Any]  # the whole filter, for what is nested

_STRUCTURE = frozenset(
    ("name", "type", "tools", "function", gemini.DECLARATIONS, *bedrock.WRAPPERS, *ENVELOPES)
)
_LISTS = ("tools", "function_declarations")


def add_narrowed(shown: list[Any], tool: Any, names: Names, narrow: Narrow) -> None:
    """Adds the entry, or a copy with fewer tools in it, unless none of them is named."""
    if (fields := _as_holder(tool)) is None:
        if isinstance(tool, Mapping) and is_cache_point(tool):
            shown += [tool] if shown else []  # it caches the tools before it
        elif tool_name(tool) in names:
            shown.append(tool)
        return
    built_in = built_in_keys(fields)
    changes: dict[Any, Any] = {key: None for key, name in built_in.items() if name not in names}
    members = []
    if (key := members_key(fields)) is not None:
        given = fields[key]
        members = narrow([given] if isinstance(given, Mapping) else given, names)
        if not _are_the_same(given, members):
            changes[key] = members or None
    if members or built_in.keys() - changes.keys():
        shown.append(_changed(tool, changes) if changes else tool)


def narrowed_mapping(tools: Fields, names: Names, narrow: Narrow) -> dict[Any, Any]:
    """Takes a mapping from names to tools, or a request or reply that holds tools."""
    if not _STRUCTURE.isdisjoint(map(fold, map(str, tools))):
        key = enclosed_key(tools)
        if key is not None and _holds_tools(tools[key]):
            inside = narrow(tools[key], names)
            if isinstance(inside, Mapping) and enclosed_key(inside) is not None:
                return {**tools, key: inside}
            return with_choice_among({**tools, key: inside}, names if inside else ())
        if _is_one_tool(tools):
            raise InvalidArgument(
                "give a list of tools, or a mapping from names to tools, not one tool"
            )
    return {name: tool for name, tool in tools.items() if name in names}


def with_choice_among(request: Fields, shown: Names) -> dict[Any, Any]:
    """Keeps a request's choice of tool in step with its tools: providers reject any other."""
    narrowed = {}
    for key, value in request.items():
        if not (isinstance(key, str) and fold(key) in ("toolchoice", "toolconfig")):
            narrowed[key] = value
        elif shown and (choice := _narrowed_choice(value, shown)) is not None:
            narrowed[key] = choice
    return narrowed


def _narrowed_choice(choice: Any, shown: Names) -> object:
    """Without the tools that are not shown. None leaves the choice to the model."""
    if hasattr(choice, "model_dump"):
        choice = choice.model_dump(exclude_none=True)
    try:
        match choice:
            case {"type": "tool"} if choice.get("name", "") not in shown:  # Anthropic
                return {key: choice[key] for key in choice if key != "name"} | {"type": "auto"}
            case {"type": "auto" | "any" | "none" | "tool"}:
                return choice
            case {"type": "allowed_tools"}:  # OpenAI
                return _narrowed_allowed_tools(choice, shown)
            case {"type": _}:
                return choice if _chosen(choice) in shown else None
            case Mapping() if key := key_of(choice, fold("functionCallingConfig")):  # Gemini
                return _narrowed_calling_config(choice, key, shown)
            case {"tool": dict(forced)} if forced:  # Bedrock
                return choice if forced.get("name", "") in shown else None
    except (AttributeError, TypeError):
        raise InvalidArgument("the choice of tool is in no provider's form") from None
    return choice


def _narrowed_allowed_tools(choice: Fields, shown: Names) -> object:
    allowed = inner(choice, "allowed_tools") or choice
    if not (tools := [tool for tool in allowed.get("tools", ()) if _chosen(tool) in shown]):
        return "none"
    narrowed = {**allowed, "tools": tools}
    return narrowed if allowed is choice else {**choice, "allowed_tools": narrowed}


def _chosen(choice: Fields) -> Any:
    kind = choice.get("type")
    named = kind in openai.NAMED_TYPES and (inner(choice, kind) or choice).get("name")
    return named or kind


def _narrowed_calling_config(config: Fields, key: str, shown: Names) -> object:
    calling = inner(config, key)
    names = key_of(calling, fold("allowedFunctionNames"))
    if not calling.get(names):
        return config
    if allowed := [name for name in calling[names] if name in shown]:
        return {**config, key: {**calling, names: allowed}}
    return {**config, key: {"mode": "NONE"}}


def tool_name(tool: Any) -> str:
    if isinstance(tool, str):
        return tool
    name = getattr(tool, "name", None)
    if name is None and isinstance(tool, Mapping):
        name = _name_in(tool)
    elif name is None:
        name = getattr(tool, "__name__", None) or _name_on(tool)
    if not isinstance(name, str):
        raise InvalidArgument(
            f"a tool of type {type(tool).__name__} has no name: give a string, a function, "
            "or a dict or an object with a name"
        )
    return name


@lru_cache(maxsize=1024)
def may_hold_tools(kind: type) -> bool:
    """False for most classes of tools, whose objects then need no look inside."""
    if issubclass(kind, Mapping) or kind.__name__ == "SimpleNamespace":
        return True
    declared = (getattr(base, "__annotations__", ()) for base in kind.__mro__)
    return any(key in fields for fields in declared for key in _LISTS)


def _name_in(tool: Fields) -> object:
    found = listed(tool)
    given = (name for level in found.levels if (name := level.get("name")) is not None)
    return next(given, found.name or next(iter(built_in_keys(tool).values()), None))


def _name_on(tool: object) -> object:
    kind = getattr(tool, "type", "function")
    if kind in ("function", "custom"):
        return getattr(getattr(tool, kind, None), "name", None)
    return kind


def _as_holder(tool: object) -> Fields | None:
    """Its fields, if it is a namespace or one of Gemini's entries."""
    if not isinstance(tool, Mapping):
        kind: type = type(tool)
        if not may_hold_tools(kind):
            return None
        tool = getattr(tool, "__dict__", {})
    assert isinstance(tool, Mapping)
    return tool if members_key(tool) is not None or built_in_keys(tool) else None


def _are_the_same(given: object, shown: list[Any]) -> bool:
    return isinstance(given, list | tuple) and list(map(id, given)) == list(map(id, shown))


def _changed(tool: Any, changes: dict[Any, Any]) -> Any:
    if isinstance(tool, Mapping):
        return {key: value for key, value in {**tool, **changes}.items() if value is not None}
    tool = copy(tool)
    for key, value in changes.items():
        setattr(tool, key, value)
    return tool


def _holds_tools(value: object) -> bool:
    """False if the value is instead the definition of a tool whose name is `tools`."""
    if not isinstance(value, Mapping):
        return isinstance(value, list | tuple)
    described = any(isinstance(field, str) for field in value.values()) or argument_schema(value)
    return enclosed_key(value) is not None or bool(value and not described)


def _is_one_tool(tools: Fields) -> bool:
    levels = (tools, *(tools[key] for key in wrapper_keys(tools)))
    named = any(isinstance(level.get(key_of(level, "name")), str) for level in levels)
    return named or isinstance(tools.get("type"), str) or members_key(tools) is not None
