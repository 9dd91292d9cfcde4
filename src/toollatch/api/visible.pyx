"""Picks, from a caller's own tool objects, those that a listing shows."""

from collections.abc import Mapping

from toollatch.errors import InvalidArgument


def visible(tools, listing):
    if type(tools) is not list and isinstance(tools, (str, bytes, Mapping)):
        raise InvalidArgument(f"give a list of tools, not one {type(tools).__name__}")
    return [tool for tool in tools if tool_name(tool) in listing]


cpdef tool_name(tool):
    """The name that the model calls this tool by."""
    if isinstance(tool, dict):
        name = _name_in(tool)
    elif isinstance(tool, str):
        return tool
    else:
        name = getattr(tool, "name", None)
        if name is None:
            name = _name_in(tool) if isinstance(tool, Mapping) else _name_on(tool)
    if not isinstance(name, str):
        raise InvalidArgument(
            f"a tool of type {type(tool).__name__} has no name: give a string, a function, "
            "or a dict or an object with a name"
        )
    return name


cdef _name_in(tool):
    name = _get(tool, "name")
    if name is not None:
        return name
    # OpenAI nests a tool under the key that its type names. A provider's built-in tool, such as
    # web_search, has only its type.
    kind = _get(tool, "type") or "function"
    nested = _get(tool, kind) if isinstance(kind, str) else None
    if isinstance(nested, (dict, Mapping)):
        return _get(nested, "name")
    return None if kind == "function" else kind


cdef _name_on(tool):
    return getattr(tool, "__name__", None) or getattr(getattr(tool, "function", None), "name", None)


cdef inline _get(mapping, key):
    if type(mapping) is dict:
        return (<dict>mapping).get(key)
    return mapping.get(key)
