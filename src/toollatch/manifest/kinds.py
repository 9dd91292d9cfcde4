"""How a rule key is defined. One definition reads it, writes it back, and gives its JSON Schema,
its words in `check`, and its arrows in `graph`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from toollatch.manifest import durations, values
from toollatch.manifest.parsed import repeated_keys
from toollatch.manifest.problems import Invalid, shown
from toollatch.rules import Reference, Tool, set_fields
from toollatch.text import quoted


class Kind(NamedTuple):
    """A type of value."""

    read: Callable[[object], Any]
    write: Callable[[Any], object]
    schema: dict[str, Any]
    words: Callable[[Any], Iterable[str]] = lambda value: [str(value)]
    references: Callable[[Any], Iterable[Reference]] = lambda _: ()
    distinctive: Callable[[Any], bool] = lambda _: True  # as written, unlikely to be mere data


@dataclass(eq=False)
class Key:
    name: str
    kind: Kind
    meaning: str
    says: str = ""  # in a table, with {} for the kind's words
    arrow: str = ""  # in a diagram, on the arrow from each tool that it refers to
    field: str = ""  # of the struct that it is read into; by default, the name in snake case
    is_data: Callable[[object], bool] = lambda _: False  # where other products have this key too

    def __post_init__(self) -> None:
        self.field = self.field or re.sub("([A-Z])", r"_\1", self.name).lower()

    def suggested_by(self, value: object) -> bool:
        """Whether a value under a misspelt or misplaced key was meant for this rule."""
        try:
            self.kind.read(value)
        except Invalid:
            return False
        return self.kind.distinctive(value)


def given(struct: msgspec.Struct, keys: Iterable[Key]) -> list[tuple[Key, Any]]:
    """The keys that differ from their defaults, with their values."""
    fields = set_fields(struct)
    if isinstance(struct, Tool) and struct.duty:
        fields["duty"] = struct.duty
    if isinstance(struct, Tool) and struct.by_operator:
        fields["needs_approval"] = struct.by_operator
    return [(key, fields[key.field]) for key in keys if key.field in fields]


def _read_at(step: str, kind: Kind, value: object) -> Any:
    try:
        return kind.read(value)
    except Invalid as problem:
        problem.path = step + problem.path
        raise


def written(struct: msgspec.Struct, keys: Iterable[Key]) -> dict[str, Any]:
    return {key.name: key.kind.write(value) for key, value in given(struct, keys)}


def properties(keys: Iterable[Key]) -> dict[str, Any]:
    return {
        key.name: {"description": key.meaning, "anyOf": [key.kind.schema, {"type": "null"}]}
        for key in keys
    }


def defined(name: str) -> dict[str, Any]:
    return {"$ref": f"#/definitions/{name}"}


def one_or_more(item: dict[str, Any], least: int = 0) -> dict[str, Any]:
    return {"anyOf": [{"type": "array", "items": item, "minItems": least}, item]}


def only(required: str, keys: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": [required] if required else [], "additionalProperties": False}
    return {"type": "object", "properties": keys, **closed}


def record(
    struct: Callable[..., msgspec.Struct],
    keys: Sequence[Key],
    words: Callable[[Any], str],
    *,
    required: bool = True,
    short: bool = True,
) -> Kind:
    """A mapping of these keys. The first may be `required`, and stand for the whole if `short`."""
    known = {key.name: key for key in keys}
    first = keys[0]
    unnamed = {"name": ""} if "name" in getattr(struct, "__struct_fields__", ()) else {}

    def read(value: object) -> msgspec.Struct:
        if short and not isinstance(value, Mapping):
            return struct(**unnamed, **{first.field: first.kind.read(value)})
        if not isinstance(value, Mapping):
            raise Invalid(f"expected a mapping with {first.name!r}, not {shown(value)}")
        fields = values.read_fields(value, list(known))
        if first.name not in fields and (required or (short and not fields)):
            raise Invalid(f"it needs {first.name!r}")
        read = {known[n].field: _read_at(f".{n}", known[n].kind, v) for n, v in fields.items()}
        return struct(**unnamed, **read)

    def write(value: msgspec.Struct) -> object:
        fields = written(value, keys)
        if short and fields.keys() <= {first.name}:
            return first.kind.write(getattr(value, first.field))
        return fields

    def distinctive(value: object) -> bool:
        parts = value.values() if isinstance(value, Mapping) else [value]
        return any(map(first.kind.distinctive, parts))

    mapping = only(first.name if required else "", properties(keys))
    schema = {"anyOf": [first.kind.schema, mapping]} if short else mapping
    return Kind(read, write, schema, lambda value: [words(value)], distinctive=distinctive)


def list_of(item: Kind) -> Kind:
    """A list whose items are known by their places. One item may stand for a list."""
    return set_of(item)._replace(
        read=lambda value: tuple(
            _read_at(f"[{at}]", item, one) for at, one in enumerate(values.as_list(value))
        ),
        distinctive=lambda value: any(map(item.distinctive, values.as_list(value))),
    )


def by_name(name: Kind, item: Kind) -> Kind:
    """A mapping from names to records, which is read into a list of them, each with its name."""

    def read(value: object) -> tuple[Any, ...]:
        if not isinstance(value, Mapping):
            raise Invalid(f"expected a mapping that gives each a name, not {shown(value)}")
        for repeated in repeated_keys(value):
            raise Invalid(f"{quoted(repeated)} is given twice")
        named = ((name.read(key), one) for key, one in value.items())
        return tuple(
            msgspec.structs.replace(_read_at(f".{key}", item, one), name=key) for key, one in named
        )

    return Kind(
        read,
        lambda items: {one.name: item.write(one) for one in items},
        {"type": "object", "propertyNames": name.schema, "additionalProperties": item.schema},
        set_of(item).words,
        distinctive=lambda value: any(map(item.distinctive, value.values())),
    )


def set_of(item: Kind, if_empty: str = "", *, sort: bool = False) -> Kind:
    """A list in which a repeat adds nothing. One item may stand for a list.

    `if_empty` is the advice with which an empty one is refused.
    """

    def read(value: object) -> tuple[Any, ...]:
        items = dict.fromkeys(map(item.read, values.as_list(value)))
        if if_empty and not items:
            raise Invalid(f"the list is empty: {if_empty}")
        return tuple(sorted(items) if sort else items)

    return Kind(
        read,
        lambda items: list(map(item.write, items)),
        one_or_more(item.schema, least=1 if if_empty else 0),
        lambda items: [words for one in items for words in item.words(one)],
        lambda items: [reference for one in items for reference in item.references(one)],
    )


def choice(options: type[StrEnum]) -> Kind:
    words = list(map(str, options))
    return Kind(lambda value: options(values.read_choice(value, words)), str, {"enum": words})


def switch(off: str, on: str) -> Kind:
    return Kind(
        lambda value: values.read_choice(value, (off, on)) == on,
        lambda value: on if value else off,
        {"enum": [off, on]},
    )


NAME = Kind(values.read_name, str, {"type": "string", "minLength": 1})
FLAG = Kind(values.read_flag, bool, {"type": "boolean"})
COUNT = Kind(values.read_count, int, {"type": "integer", "minimum": 1, "maximum": values.MAX_RUNS})
DURATION = Kind(
    durations.parse_duration,
    durations.format_duration,
    {
        "type": ["string", "number"],
        "pattern": durations.PATTERN,
        "exclusiveMinimum": 0,
        "maximum": durations.MAX_SECONDS,
        "examples": ["90s", "10m", "2h", "1d"],
    },
    lambda seconds: [durations.format_duration(seconds)],
)
