"""Finds rules that would be lost as data: misspelt, or written at the wrong level.

Near a short key lie ordinary words (`events`, `model`), so there the value decides: `model: shadow`
is a typo, and `model: gpt-5` is data.
"""

import re
import unicodedata
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import Any

from toollatch.formats import fold
from toollatch.formats.schemas import SCHEMA_KEYS
from toollatch.formats.tools import PROVIDER_FIELDS, listed, wrapper_keys
from toollatch.manifest.foreign import WHERE_RULES_GO, foreign_key
from toollatch.manifest.keys import TOOL_KEY_BY_FOLD, TOOLSET_KEY_BY_FOLD
from toollatch.manifest.kinds import Key
from toollatch.manifest.spelling import within_edits
from toollatch.manifest.value_rules import APPROVAL_KEYS, LIMIT_KEYS
from toollatch.manifest.values import as_flag
from toollatch.text import quoted

_KEYS = TOOL_KEY_BY_FOLD | TOOLSET_KEY_BY_FOLD
# Keys of one word are everyday words, so the keys near them are often data.
_ORDINARY = {key.name for key in _KEYS.values() if key.name.islower()} | {"asdata"}
_ORDINARY -= {"prerequisites", "rerun"}
_LIMIT_KEY_BY_FOLD = {fold(key.name): key for key in LIMIT_KEYS if key.name != "message"}
_APPROVAL_KEY_BY_FOLD = {fold(key.name): key for key in APPROVAL_KEYS}
_FOLDED_SCHEMA_KEYS = frozenset(map(fold, SCHEMA_KEYS))
# JSON Schema has a `readOnly` of its own, and the keys of its `properties` are argument names.
_SCHEMA_KEYWORDS = ("properties", "readonly")
_PUNCTUATION = re.compile(r"[^\w\s-]+")
_ABBREVIATION = re.compile(r"param(?=s?$)|prereq(?=s?$)")
_IN_FULL = {"param": "parameter", "prereq": "prerequisite"}

# What other products call our rules. Such a key may be there for that product, so it only warns.
_SYNONYMS = {
    "requires": "prerequisites",
    "dependson": "prerequisites",
    "requiresapproval": "needsapproval",
    "requireapproval": "needsapproval",
    "approvalrequired": "needsapproval",
    "requiresconfirmation": "needsapproval",
    "maxcalls": "maxruns",
    "maxuses": "maxruns",
    "cooldown": "rerunwindow",
}
_EXPRESSION = re.compile(r"[!( ]*(args|context|kept|result)\.\w")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])")
_READS_LIKE_A_RULE = re.compile(
    r"^(max|min|only|must|never|once|unless|allow(ed)?|deny|denied|forbid(den)?|at most)\b"
    r"|^(requires?|required|needs|blocked|depends) |^(if|after|before|requires|rules?|policy)$"
    r"|\b(maximum|minimum|limits?|ratelimit|budget|quota|cap|threshold|cooldown|approval"
    r"|confirm(ation)?|(pre)?conditions?|constraints?|allowlist|denylist|idempotent|max$)\b"
)


def stray_rule(key: str, value: object, *, in_tool: bool) -> str | None:
    """Why a key that is no rule where it stands cannot be taken for data."""
    likeness = _likeness(key) if len(key) < 200 else None
    if likeness is None:
        return None
    meant, certain = likeness
    at_home = fold(meant.name) in (TOOL_KEY_BY_FOLD if in_tool else TOOLSET_KEY_BY_FOLD)
    if not (certain and (at_home or value is not None)) and not meant.suggested_by(value):
        return None
    if at_home:
        return f"unknown key; did you mean {meant.name!r}?"
    if in_tool:
        return f"{meant.name!r} applies to the whole toolset; move it beside 'tools'"
    return f"{meant.name!r} is a rule of one tool; move it into that tool"


def buried_rules(value: object, depth: int, *, in_tool: bool) -> Iterator[str]:
    """The keys of the rules inside a value, down to so many levels of mappings and lists."""
    if not depth:
        return
    if isinstance(value, list | tuple) and not in_tool:  # a tool's lists hold example arguments
        for item in value:
            yield from buried_rules(item, depth - 1, in_tool=in_tool)
    if not isinstance(value, Mapping):
        return
    for inner, item in value.items():
        if not isinstance(inner, str) or fold(inner) in _SCHEMA_KEYWORDS:
            continue
        key = (TOOL_KEY_BY_FOLD if in_tool else _KEYS).get(fold(inner))
        if key and key.suggested_by(item):
            yield inner
        elif depth > 1:
            yield from buried_rules(item, depth - 1, in_tool=in_tool)


def lost_rules(key: str, value: object) -> list[str]:
    """Why a key of a tool cannot be taken for data, if it cannot."""
    if stray := stray_rule(key, value, in_tool=True):
        return [stray]
    if fold(key) == "tools" and holds_tools(value):
        return ["a tool cannot hold other tools; move them into the top-level list"]
    depth = 1 if fold(key) in _FOLDED_SCHEMA_KEYS else 2
    if not isinstance(value, str) and (buried := list(buried_rules(value, depth, in_tool=True))):
        return [f"the rule {quoted(rule)} has no effect in here; move it out" for rule in buried]
    return [foreign] if (foreign := foreign_key(key, value, in_tool=True)) else []


def lost_beside_tools(key: str, value: object, *, is_template: bool) -> str | None:
    """Why a key beside `tools` cannot be passed over, if it cannot."""
    if stray := stray_rule(key, value, in_tool=False):
        return stray
    if within_edits(fold(key), "tools", 1) and holds_tools(value):
        return "unknown key; did you mean 'tools'?"
    if is_template or fold(key) == "asdata":
        return None
    # No deeper, since a request's messages hold the arguments of earlier calls from there on.
    for rule in buried_rules(value, 3, in_tool=False):
        cure = "move it beside 'tools'" if fold(rule) in TOOLSET_KEY_BY_FOLD else WHERE_RULES_GO
        return f"the rule {quoted(rule)} has no effect in here; {cure}"
    return foreign_key(key, value, in_tool=False)


def enclosing_rule(key: str, value: object, fields: Mapping[str, Any]) -> str | None:
    """The rule that a key belongs in, as `scope: toolset` does after a slip in indentation."""
    if (part := _LIMIT_KEY_BY_FOLD.get(fold(key))) and part.suggested_by(value):
        return "a limit" if fields.get("limits") else None
    if (part := _APPROVAL_KEY_BY_FOLD.get(fold(key))) and part.suggested_by(value):
        return "'needsApproval'" if part.name == "by" or fields.get("needs_approval") else None
    return None


def holds_tools(value: object) -> bool:
    return isinstance(value, list | tuple) and any(
        isinstance(item, Mapping) and ("name" in item or wrapper_keys(item)) for item in value
    )


def lookalikes(data: Mapping[str, Any], rules: Container[str]) -> Iterator[tuple[str, str]]:
    """The keys of a tool that read like rules and are not, each with a warning."""
    if listed({"type": data.get("type")}).name:
        return  # a provider's built-in tool, whose settings the provider enforces
    for key, value in data.items():
        if not value or as_flag(value) is False or len(key) > 200 or fold(key) in PROVIDER_FIELDS:
            continue
        meant = _KEYS.get(_SYNONYMS.get(fold(key), ""))
        named_like_one = _READS_LIKE_A_RULE.search(_WORD_BREAK.sub(" ", key).lower())
        if meant and meant.suggested_by(value):
            if meant.field not in rules:
                yield key, f"is kept as data; the rule is {meant.name!r}"
        elif named_like_one or (isinstance(value, str) and _EXPRESSION.match(value)):
            yield key, "is kept as data, and enforces nothing; see 'require' and 'limits'"


@lru_cache(maxsize=1024)
def _likeness(key: str) -> tuple[Key, bool] | None:
    """The rule that a key looks like, and whether it is meant for that whatever its value."""
    text = fold(unicodedata.normalize("NFKC", key))
    # Each piece too, for a key with a stray quote, colon or comment stuck to it.
    for piece in _PUNCTUATION.split(text):
        if piece in _KEYS:
            return _KEYS[piece], piece not in _ORDINARY
    text = _ABBREVIATION.sub(lambda short: _IN_FULL[short[0]], _PUNCTUATION.sub("", text))
    for folded, meant in _KEYS.items():
        if within_edits(text, folded, 1):
            return meant, len(folded) >= 8 or folded not in _ORDINARY
        if len(folded) >= 8 and within_edits(text, folded, 2):
            return meant, len(folded) >= 10
    return None
