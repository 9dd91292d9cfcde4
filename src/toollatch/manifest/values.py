"""Readers for the values of rule keys. Each gives the canonical form or raises `Invalid`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from toollatch.bounds import MAX_NAME_BYTES
from toollatch.formats import fold
from toollatch.manifest.parsed import Bare, repeated_keys, require_unicode
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.spelling import Suggester
from toollatch.rules import USER_MESSAGE, Rerun
from toollatch.text import quoted

MAX_RUNS = 2**31 - 1

_FLAGS = {"true": True, "false": False}
_BARE_FLAGS = _FLAGS | {"yes": True, "on": True, "no": False, "off": False}


def read_name(value: object) -> str:
    if not isinstance(value, str):
        raise Invalid(f"expected a name, not {shown(value)}")
    if not value.strip():
        raise Invalid("a name cannot be empty")
    encoded = require_unicode(value)
    if len(encoded) > MAX_NAME_BYTES:
        raise Invalid(f"the name {quoted(value)} is over the limit of {MAX_NAME_BYTES} bytes")
    return encoded.decode()  # an exact str, whatever subclass it was


def read_file_name(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise Invalid(f"expected a file's name, not {shown(value)}")
    if "://" in value or "*" in value:
        raise Invalid(f"expected one file's path, not a URL or a pattern such as {quoted(value)}")
    return str(value)


def read_flag(value: object) -> bool:
    flag = as_flag(value)
    if flag is None:
        raise Invalid(f"expected true or false, not {shown(value)}")
    return flag


def read_event(value: object) -> bool | str:
    if isinstance(value, str) and fold(value) == fold(USER_MESSAGE):
        return USER_MESSAGE
    if (flag := as_flag(value)) is None:
        raise Invalid(f"expected true or false, or {USER_MESSAGE}, not {shown(value)}")
    return flag


def read_count(value: object) -> int:
    count = value
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,20}(\.0+)?\s*", value):
        count = float(value)
    if isinstance(count, float) and count.is_integer():
        count = int(count)
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= MAX_RUNS:
        raise Invalid(f"expected a whole number from 1 to {MAX_RUNS}, not {shown(value)}")
    return int(count)


def read_choice(value: object, choices: Sequence[str]) -> str:
    for choice in choices:
        if isinstance(value, str) and fold(value) == fold(choice):
            return choice
    expected = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    raise Invalid(f"expected {expected}, not {shown(value)}")


def read_rerun(value: object) -> Rerun | bool:
    """A boolean means something only together with `rerunWithDifferentParameters`."""
    if (flag := as_flag(value)) is not None:
        return flag
    if isinstance(value, str) and fold(value) == "allowedwithdifferentparams":
        return Rerun.DIFFERENT_PARAMETERS  # as in CMND's own Python sample
    return Rerun(read_choice(value, list(Rerun)))


def read_data(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise Invalid(f"expected a mapping, not {shown(value)}")
    return {str(key): item for key, item in value.items()}


def read_fields(mapping: Mapping[Any, Any], known: Sequence[str]) -> dict[str, Any]:
    """A mapping in which every key must be known, by those keys' own spellings, without nulls."""
    fields = {}
    repeated = repeated_keys(mapping)
    for key, value in mapping.items():
        field = key if key in known else _known_as(key, known)
        if key in repeated or (field in fields and value is not None):
            raise Invalid(f"{field!r} is given twice")
        if value is not None:
            fields[field] = value
    return fields


def as_list(value: object) -> Sequence[object]:
    """One item may stand where a list is expected."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value if isinstance(value, list | tuple) else (value,)


def _known_as(key: object, known: Sequence[str]) -> str:
    for field in known:
        if fold(field) == fold(str(key)):
            return field
    hint = Suggester(known).hint(str(key)) or f"; the keys here are {', '.join(known)}"
    if re.search(r"[?(.]", str(key)):
        hint = "; in YAML, put an expression that has a colon in quotes"
    raise Invalid(f"unknown key {shown(key)}{hint}")


def as_flag(value: object) -> bool | None:
    if isinstance(value, str):
        return (_BARE_FLAGS if isinstance(value, Bare) else _FLAGS).get(value.strip().lower())
    return value if isinstance(value, bool) else None
