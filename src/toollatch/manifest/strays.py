"""Finds rules that would be lost as data: misspelt, or written at the wrong level.

Near a short key lie ordinary words (`events`, `model`), so there the value decides: `model: shadow`
is a typo, and `model: gpt-5` is data.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from toollatch.manifest.keys import TOOL_KEY_BY_FOLD, TOOLSET_KEY_BY_FOLD, TOOLSET_KEYS
from toollatch.manifest.kinds import Key
from toollatch.manifest.spelling import fold, within_edits
from toollatch.text import quoted

_KEYS = TOOL_KEY_BY_FOLD | TOOLSET_KEY_BY_FOLD
_LETTERS = {folded: frozenset(folded) for folded in _KEYS}
_ORDINARY_WORDS = ("event", "mode", "lease", "unlisted")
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


class _Likeness(NamedTuple):
    key: Key
    certain: bool  # whatever the value is


def stray_rule(key: str, value: object, *, in_tool: bool) -> str | None:
    """Why a key that is no rule where it stands cannot be taken for data."""
    likeness = _likeness(key) if len(key) < 200 else None
    if likeness is None:
        return None
    meant = likeness.key
    at_home = (meant in TOOLSET_KEYS) != in_tool
    if not (likeness.certain and (at_home or value is not None)) and not meant.accepts(value):
        return None
    if at_home:
        return f"unknown key; did you mean {meant.name!r}?"
    if in_tool:
        return f"{meant.name!r} applies to the whole toolset; move it beside 'tools'"
    return f"{meant.name!r} is a rule of one tool; move it into that tool"


def buried_rules(value: object, *, in_tool: bool) -> Iterator[str]:
    """The rules that stand one level too deep, as after a slip in indentation."""
    if not isinstance(value, Mapping):
        return
    keys = TOOL_KEY_BY_FOLD if in_tool else _KEYS
    for inner, item in value.items():
        if isinstance(inner, str) and (key := keys.get(fold(inner))) and key.accepts(item):
            yield f"the rule {quoted(inner)} has no effect in here; move it out"


def synonym(key: str, value: object) -> Key | None:
    meant = _KEYS.get(_SYNONYMS.get(fold(key), ""))
    return meant if meant and value and meant.accepts(value) else None


@lru_cache(maxsize=1024)
def _likeness(key: str) -> _Likeness | None:
    text = fold(unicodedata.normalize("NFKC", key))
    # Each piece too, for a key with a stray quote, colon or comment stuck to it.
    for piece in _PUNCTUATION.split(text):
        if piece in _KEYS:
            return _Likeness(_KEYS[piece], piece not in _ORDINARY_WORDS)
    text = _ABBREVIATION.sub(lambda short: _IN_FULL[short[0]], _PUNCTUATION.sub("", text))
    letters = frozenset(text)
    for folded, meant in _KEYS.items():
        if len(letters ^ _LETTERS[folded]) > 4:
            continue
        if within_edits(text, folded, 1):
            return _Likeness(meant, folded not in ("event", "mode", "lease"))
        if len(folded) >= 8 and within_edits(text, folded, 2):
            return _Likeness(meant, len(folded) >= 10)
    return None
