"""How a rule key is defined. One definition reads it, writes it back, and gives its JSON Schema,
its words in `check`, and its arrows in `graph`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from toollatch.manifest import durations, values
from toollatch.manifest.problems import Invalid, shown
from toollatch.rules import Reference


class Kind(NamedTuple):
    """A type of value."""

    read: Callable[[object], Any]
    write: Callable[[Any], object]
    schema: dict[str, Any]
    words: Callable[[Any], Iterable[str]] = lambda value: [str(value)]
    references: Callable[[Any], Iterable[Reference]] = lambda _: ()


class Key(NamedTuple):
    name: str
    field: str  # of the struct that it is read into
    kind: Kind
    meaning: str
    says: str = ""  # in a table, with {} for the kind's words
    arrow: str = ""  # in a diagram, on the arrow from each tool that it refers to

    def accepts(self, value: object) -> bool:
        try:
            self.kind.read(value)
        except Invalid:
            return False
        return True


def given(struct: msgspec.Struct, keys: Iterable[Key]) -> list[tuple[Key, Any]]:
    """The keys that differ from their defaults, with their values."""
    fields = zip(struct.__struct_fields__[::-1], struct.__struct_defaults__[::-1], strict=False)
    defaults = dict(fields)
    pairs = ((key, getattr(struct, key.field, False)) for key in keys)
    return [(key, value) for key, value in pairs if value != defaults.get(key.field, False)]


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
    closed = {"required": [required], "additionalProperties": False}
    return {"type": "object", "properties": keys, **closed}


def record(struct: type[msgspec.Struct], keys: Sequence[Key], words: Callable[[Any], str]) -> Kind:
    """A mapping of these keys. The first is required, and its value may stand for the whole."""
    by_name = {key.name: key for key in keys}
    first = keys[0]

    def read(value: object) -> msgspec.Struct:
        if isinstance(value, str):
            return struct(first.kind.read(value))
        if not isinstance(value, Mapping):
            raise Invalid(f"expected text or {{{', '.join(by_name)}}}, not {shown(value)}")
        fields = values.read_fields(value, list(by_name))
        if first.name not in fields:
            raise Invalid(f"a {struct.__name__.lower()} needs {first.name!r}")
        return struct(**{by_name[n].field: by_name[n].kind.read(v) for n, v in fields.items()})

    def write(value: msgspec.Struct) -> object:
        fields = written(value, keys)
        return fields if len(fields) > 1 else fields[first.name]

    schema = {"anyOf": [first.kind.schema, only(first.name, properties(keys))]}
    return Kind(read, write, schema, lambda value: [words(value)])


def set_of(item: Kind) -> Kind:
    """A list in which a repeat adds nothing. One item may stand for a list."""
    return Kind(
        lambda value: tuple(dict.fromkeys(map(item.read, values.as_list(value)))),
        lambda items: list(map(item.write, items)),
        one_or_more(item.schema),
        lambda items: [words for one in items for words in item.words(one)],
        lambda items: [reference for one in items for reference in item.references(one)],
    )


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
