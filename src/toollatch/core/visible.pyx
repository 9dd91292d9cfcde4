"""Picks, from a caller's own tool objects, those that a listing shows.

A tool with a plain name is judged here. Whatever may hold other tools goes to `formats`.
"""

cdef object _narrowing = None
cdef dict plain_classes = {}  # whether each is a class of single tools
cdef Py_ssize_t MAX_CLASSES = 1024


def visible(tools, listing):
    if type(tools) is not list:
        if isinstance(tools, Mapping):
            return narrowing().narrowed_mapping(tools, listing, visible)
        if isinstance(tools, (str, bytes)):
            raise InvalidArgument(f"give a list of tools, not one {type(tools).__name__}")
    cdef list shown = []
    for tool in tools:
        name = plain_name(tool)
        if type(name) is not str:
            narrowing().add_narrowed(shown, tool, listing, visible)
        elif name in listing:
            shown.append(tool)
    return shown


def tool_name(tool):
    """The name that the model calls this tool by."""
    name = plain_name(tool)
    return name if type(name) is str else narrowing().tool_name(tool)


cdef inline plain_name(tool):
    if type(tool) is dict:
        return name_in(<dict>tool)
    if type(tool) is str:
        return tool
    if not is_plain(type(tool)):
        return None
    name = getattr(tool, "name", None)
    return getattr(tool, "__name__", None) if name is None else name


cdef inline name_in(dict tool):
    name = tool.get("name")
    if name is not None:
        return None if "tools" in tool else name
    nested = tool.get("function") or tool.get("toolSpec")
    return (<dict>nested).get("name") if type(nested) is dict else None


cdef bint is_plain(kind) except -1:
    plain = plain_classes.get(kind)
    if plain is None:
        if len(plain_classes) >= MAX_CLASSES:
            plain_classes.clear()
        plain = not (issubclass(kind, str) or narrowing().may_hold_tools(kind))
        plain_classes[kind] = plain
    return plain


cdef narrowing():
    """Imported when first needed, so that `import toollatch` does not wait for it."""
    global _narrowing
    if _narrowing is None:
        from toollatch.formats import narrowing as module
        _narrowing = module
    return _narrowing
