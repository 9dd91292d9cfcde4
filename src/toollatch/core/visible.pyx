"""Picks, from a caller's own tool objects, those that a listing shows.

A tool with a plain name is judged here. Whatever may hold other tools goes to `formats`.
"""


def visible(tools, listing):
    if type(tools) is not list:
        if isinstance(tools, Mapping):
            return narrowing.narrowed_mapping(tools, listing, visible)
        if isinstance(tools, (str, bytes)):
            raise InvalidArgument(f"give a list of tools, not one {type(tools).__name__}")
    cdef list shown = []
    for tool in tools:
        name = plain_name(tool)
        if type(name) is not str:
            narrowing.add_narrowed(shown, tool, listing, visible)
        elif name in listing:
            shown.append(tool)
    return shown


cdef inline plain_name(tool):
    if type(tool) is dict:
        return name_in(<dict>tool)
    if type(tool) is str:
        return tool
    if isinstance(tool, str) or narrowing.may_hold_tools(type(tool)):
        return None
    name = getattr(tool, "name", None)
    return getattr(tool, "__name__", None) if name is None else name


cdef inline name_in(dict tool):
    name = tool.get("name")
    if name is not None:
        return None if "tools" in tool else name
    nested = tool.get("function") or tool.get("toolSpec")
    return (<dict>nested).get("name") if type(nested) is dict else None
