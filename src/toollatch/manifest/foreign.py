"""Finds keys that restrict or share settings in other products' files, and would do nothing here.

Every pattern is matched against a whole key, folded.
"""

import re
from collections.abc import Mapping

from toollatch.formats import fold, openai
from toollatch.manifest.values import as_flag, as_list

HOW_TO_REUSE = "write 'include: [FILE]' beside 'tools', or share rules with a YAML anchor"
WHERE_RULES_GO = (
    "write each rule in its tool or in a group with 'covers', or merge it in from a YAML anchor"
)

_REUSES = re.compile(r"\$?(includes?|extends?|imports?|inherits?(from)?)|\$ref|\$merge|<<")
_MAY_NAME_A_FILE = re.compile(
    r"base|parent|from|load|merge|ref|(use|require|preset|template|manifest|file|rule)s?"
    r"|policy|policies|defaults"
)
_OFF = "disabled?|deny|denied|disallow(ed)?|forbid(den)?|hidden|hide|block(ed)?|excluded?"
_ON = "enabled?|allow(ed)?|active|available|visible"
_TURNS_OFF = re.compile(rf"(is)?({_OFF}|banned|inactive|ignored?|skip|off)")
_TURNS_ON = re.compile(rf"(is)?({_ON}|listed)")
# Under these, any value but a flag that leaves the tool on is meant as a restriction.
_SWITCHES = re.compile(rf"(is)?(disabled|enabled|hidden)|deny|({_OFF}|{_ON})(if|when|unless)")
_DECIDES = re.compile(r"(default)?(action|effect|decision|permission|policy|access|status)|default")
_REFUSALS = re.compile(rf"{_OFF}|never")
_LISTS_TOOLS = re.compile(rf"({_OFF}|{_ON}|black|white)(tools|list)?|includetools|permissions")
_HOLDS_RULES = re.compile(r"rules?|policy|policies")
_HOLDS_TOOLSET_RULES = re.compile(
    rf"{_HOLDS_RULES.pattern}|defaults|groups|guards|constraints|restrictions"
    r"|ask|approvals?|requires?(approval|confirmation)"
)


def foreign_key(key: str, value: object, *, in_tool: bool) -> str | None:
    """What to write in place of such a key, or None if it is harmless."""
    folded = fold(key)
    if refers_elsewhere(folded, value):
        return f"it has no effect: {HOW_TO_REUSE}"
    if in_tool and _switches_off(folded, value):
        return "it has no effect; write 'require: false' to switch a tool off, or a condition there"
    if in_tool and _DECIDES.fullmatch(folded) and value in ("ask", "confirm"):
        return "it has no effect; write 'needsApproval: true'"
    if not in_tool and (_switches_off(folded, value) or _picks_tools(folded, value)):
        return (
            "it has no effect; give a tool 'require: false' to switch it off, or leave it out, "
            "since 'unlisted: deny' is the default"
        )
    is_collection = isinstance(value, Mapping | list | tuple) and bool(value)
    if in_tool and _HOLDS_RULES.fullmatch(folded) and is_collection:
        return "it has no effect; write each rule as a key of the tool itself, such as 'require'"
    if not in_tool and _HOLDS_TOOLSET_RULES.fullmatch(folded) and is_collection:
        return f"it has no effect; {WHERE_RULES_GO}"
    return None


def refers_elsewhere(key: str, value: object) -> bool:
    items = [item for item in as_list(value) if item]
    if _REUSES.fullmatch(key):
        return not all(key == "include" and openai.is_includable(item) for item in items)
    return bool(_MAY_NAME_A_FILE.fullmatch(key)) and any(map(is_file_name, items))


def is_file_name(value: object) -> bool:
    return isinstance(value, str) and value.lower().endswith((".json", ".yaml", ".yml"))


def _switches_off(key: str, value: object) -> bool:
    flag = value in (1, "1") if value in (0, 1, "0", "1") else as_flag(value)
    if flag is not None and (_TURNS_OFF if flag else _TURNS_ON).fullmatch(key):
        return True
    if flag is not None and (_TURNS_ON if flag else _TURNS_OFF).fullmatch(key):
        return False
    if _SWITCHES.fullmatch(key):
        return bool(value) and not callable(value)  # a framework calls that itself
    return bool(
        _DECIDES.fullmatch(key) and isinstance(value, str) and _REFUSALS.fullmatch(fold(value))
    )


def _picks_tools(key: str, value: object) -> bool:
    if key == "permissions":  # as a list, they are what an extension asks for
        return isinstance(value, Mapping) and any(map(value.get, ("allow", "ask", "deny")))
    return bool(_LISTS_TOOLS.fullmatch(key) and value and as_flag(value) is None)
