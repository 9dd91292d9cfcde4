"""A call's arguments as its function will get them, in the JSON that `Call.validated` takes.

Values that are equal to the function must be written alike, and values that differ must not be. A
framework's own dump does neither: it masks secrets, keeps a decimal's zeros and a time's offset,
and renames or leaves out fields.
"""

import dataclasses
import inspect
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any, Final, NamedTuple

import msgspec

from toollatch.outcomes import results
from toollatch.values._values import Schema

# The types from these modules that a validator can make are told apart by their text.
_TEXTUAL: Final = frozenset(
    {"datetime", "fractions", "ipaddress", "pathlib", "pydantic", "pydantic_core", "uuid"}
)
_MOST_DIGITS: Final = 400
_read_object = msgspec.json.Decoder(dict[str, Any]).decode
_write_schema = msgspec.json.Encoder(enc_hook=str).encode  # a default may be any Python value


class Parameter(NamedTuple):
    argument: str  # its name for the model, and so for the rules
    generated: bool = False  # its default comes from a factory


def parsed(arguments: str | Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Empty for text that is not a JSON object, which the rules refuse as it is written."""
    try:
        return _read_object(arguments) if isinstance(arguments, str) else arguments or {}
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def schema_text(schema: object) -> str:
    """A tool's JSON Schema, for `Call.schema`. Empty if it has none."""
    return _write_schema(dict(schema)).decode() if isinstance(schema, Mapping) else ""


def converted(
    arguments: str | Mapping[str, Any] | None, schema_json: str, from_server: bool = False
) -> dict[str, Any] | None:
    """For a tool that is validated out of sight: by its schema, and as the Python MCP SDK does."""
    if not schema_json:
        return None
    schema, given = _compiled(schema_json, from_server), {}
    for name, value in parsed(arguments).items():
        if type(value) is str and value[:1] in "[{" and schema.types(name) & {"array", "object"}:
            value = results.parsed(value) or value  # even where a string would do
        elif value in ([], {}) and name not in schema.convert({}):
            continue  # a `default_factory` most often gives this for an absent argument
        given[name] = value
    return schema.convert(given)


@lru_cache(maxsize=1024)
def _compiled(text: str, from_server: bool) -> Schema:
    schema = _read_object(text)
    if not (from_server or schema.get("properties")):
        schema.pop("properties", None)  # frameworks write an empty list where they were given none
    return Schema(schema)


def validated(
    values: Mapping[str, Any], parameters: Mapping[str, Parameter], given: str | Mapping[str, Any]
) -> dict[str, Any]:
    """`values` are the function's, by its own names, and `given` are the model's."""
    arguments, written = {}, parsed(given)
    for name, value in values.items():
        argument, generated = parameters.get(name) or (name, False)
        if generated and argument not in written and name not in written and _is_fresh(value):
            continue
        try:
            arguments[argument] = _plain(value)
        except (TypeError, ValueError, OverflowError, RecursionError):
            # Such as a database row that a validator looked up: the model's words stand for it.
            arguments[argument] = written.get(argument, written.get(name))
    return arguments


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    """For a function that gets its arguments with no validation."""
    parameters = inspect.signature(function).parameters.values()
    return validated({p.name: p.default for p in parameters if p.default is not p.empty}, {}, {})


@lru_cache(maxsize=1024)
def parameters_of(model: type[Any]) -> dict[str, Parameter]:
    """The fields of a Pydantic model or dataclass."""
    fields = getattr(model, "__pydantic_fields__", None) or getattr(model, "__dict__", {}).get(
        "__fields__", {}
    )
    return {
        name: Parameter(_alias(field) or name, field.default_factory is not None)
        for name, field in fields.items()
    }


def fields_of(value: Any) -> dict[str, Any] | None:
    """A model's or a dataclass's fields, not serialized. None for any other value."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(iter(value)) if hasattr(type(value), "__fields_set__") else None


def _alias(field: Any) -> str | None:
    """The name in the JSON Schema, which of several choices is the first plain one."""
    alias = getattr(field, "validation_alias", field.alias)
    return next((name for name in getattr(alias, "choices", [alias]) if type(name) is str), None)


def _is_fresh(default: object) -> bool:
    """Whether a factory's default may differ on each call, as a new id or the time does."""
    lasting = isinstance(default, list | tuple | Mapping | Set) or type(default) is date
    return not lasting and fields_of(default) is None


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):  # JSON has no infinity and no NaN
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, Decimal):
        return _number(value) if value.is_finite() else str(value)
    if isinstance(value, bytes | bytearray):
        return value.decode()
    if isinstance(value, datetime):
        return (value if value.utcoffset() is None else value.astimezone(UTC)).isoformat()
    if isinstance(value, Mapping):
        return {_key(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=json.dumps)
    if isinstance(value, Sequence):
        return [_plain(item) for item in value]
    if hasattr(value, "get_secret_value"):
        return _plain(value.get_secret_value())
    if (fields := fields_of(value)) is not None:
        return _plain_fields(value, fields)
    if type(value).__module__.partition(".")[0] in _TEXTUAL and not isinstance(value, Iterator):
        return str(value)
    raise TypeError


def _plain_fields(model: Any, fields: dict[str, Any]) -> Any:
    if getattr(model, "__pydantic_root_model__", False):
        return _plain(model.root)
    parameters = parameters_of(type(model))  # type: ignore[arg-type]
    given = getattr(model, "model_fields_set", fields)
    return {
        parameter.argument: _plain(value)
        for name, value in fields.items()
        if not (parameter := parameters.get(name) or Parameter(name)).generated
        or name in given
        or not _is_fresh(value)
    }


def _key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)


def _number(value: Decimal) -> int | float | str:
    """A JSON number, unless that would round it: the rules compare fractions as doubles."""
    if abs(value.adjusted()) < _MOST_DIGITS:
        if value == int(value):
            return int(value)
        if value == Decimal(repr(float(value))):
            return float(value)
    digits, _, exponent = f"{value:e}".partition("e")
    return f"{digits.rstrip('0').rstrip('.') if '.' in digits else digits}e{exponent}"
