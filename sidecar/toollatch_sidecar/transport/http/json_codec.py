"""Protobuf's JSON form, to and from the bytes that the methods take and give.

protobuf's own `json_format` would round the long integers in arguments, and takes longer than all
the rest of a request. So each message gets a reader and a writer, made once from its descriptor.

The methods that HTTP serves have no field that is a map, a fraction or bytes.
"""

import codecs
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, Final, TypeAlias

import msgspec
from google.protobuf import descriptor_pool, json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from toollatch import bounds
from toollatch.codec._codec import MAX_VALUES
from toollatch.errors import InvalidArgument

# Each implementation of protobuf has classes of its own for these.
Method: TypeAlias = Any
MessageType: TypeAlias = Any
Field: TypeAlias = Any

_Convert: TypeAlias = Callable[[Any], Any]

MAX_MESSAGES: Final = 250_000  # in a request; millions of `{}` would take gigabytes
_SCALARS: Final = {FieldDescriptor.TYPE_STRING: str, FieldDescriptor.TYPE_BOOL: bool}
_JSON_TEXT: Final = {"arguments", "validated", "schema", "context", "result"}

_reading = threading.local()
_read_string = msgspec.json.Decoder(str).decode
_write_json = msgspec.json.Encoder().encode


class JsonCodec:
    """For one method."""

    def __init__(self, method: Method) -> None:
        shape, self._fields_of = _reader(method.input_type)
        self._decode = msgspec.json.Decoder(shape).decode
        self._counts_values = _lists_scalars(method.input_type)
        self._request = GetMessageClass(method.input_type)
        self._parse_reply = GetMessageClass(method.output_type).FromString
        self._document_of = _writer(method.output_type)

    def request(self, body: bytes) -> bytes:
        _reading.messages = 0
        try:
            if self._counts_values and body.count(b",") > MAX_VALUES:
                raise ValueError(f"it has over {MAX_VALUES:,} values")
            fields = self._fields_of(self._decode(body.removeprefix(codecs.BOM_UTF8)))
            return self._request(**fields).SerializeToString()
        except UnicodeError:
            problem = "it is not UTF-8"
        except RecursionError:
            problem = "it is nested too deeply"
        except (msgspec.DecodeError, json_format.ParseError, ValueError) as error:
            problem = str(error)
        raise InvalidArgument(f"the body is not a valid {self._request.__name__}: {problem}")

    def reply(self, message: bytes) -> bytes:
        return _write_json(self._document_of(self._parse_reply(message)))


def method_at(path: str) -> Method:
    _, service, name = path.split("/")
    pool: Any = descriptor_pool.Default()
    return pool.FindServiceByName(service).methods_by_name[name]


def is_repeated(field: Field) -> bool:
    return isinstance(field.default_value, list)


def is_long(field: Field) -> bool:
    """JSON has such a number as text."""
    return field.cpp_type in (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)


def is_well_known(message: MessageType) -> bool:
    """Such as a duration, which has a JSON form of its own."""
    return bool(message.full_name.startswith("google.protobuf."))


def holds_json(field: Field) -> bool:
    """A request may give the JSON value itself, in place of its text."""
    is_text = field.type == FieldDescriptor.TYPE_STRING and not is_repeated(field)
    return is_text and field.name in _JSON_TEXT


class _Message(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An unknown key is an error: with a misspelt `arguments`, another call would be judged."""

    def __post_init__(self) -> None:
        _reading.messages += 1
        if _reading.messages > MAX_MESSAGES:
            raise ValueError(f"it has over {MAX_MESSAGES:,} messages")


def _lists_scalars(message: MessageType) -> bool:
    """Such a list is decoded whole before its length is checked, with the GIL held."""
    return any(
        _lists_scalars(field.message_type) if field.message_type else is_repeated(field)
        for field in message.fields
    )


@cache
def _reader(message: MessageType) -> tuple[Any, _Convert]:
    """The type to decode, and what makes of that the arguments of the message's class."""
    if is_well_known(message):
        return str, lambda text: json_format.ParseDict(text, GetMessageClass(message)())
    shapes: list[tuple[str, Any, None]] = []
    steps: list[tuple[str, _Convert | None]] = []
    for field in message.fields:
        shape, convert = _field_reader(field)
        for key in dict.fromkeys((field.json_name, field.name)):
            shapes.append((key, shape, None))
            steps.append((field.name, convert))
    choices = [[field.name for field in oneof.fields] for oneof in message.oneofs]

    def fields_of(decoded: _Message) -> dict[str, Any]:
        fields = {}
        for (name, convert), value in zip(steps, msgspec.structs.astuple(decoded), strict=True):
            if value is not None:
                if name in fields:
                    raise ValueError(f"`{name}` is given in both of its spellings")
                fields[name] = value if convert is None else convert(value)
        for names in choices:
            if len(fields.keys() & names) > 1:
                raise ValueError(f"give only one of {', '.join(names)}")
        return fields

    return msgspec.defstruct(message.name, shapes, bases=(_Message,)), fields_of


def _field_reader(field: Field) -> tuple[Any, _Convert | None]:
    if holds_json(field):  # null is a result that a tool can give, but is no object
        return msgspec.Raw, partial(_json_text, "null" if field.name == "result" else "")
    bounded = msgspec.Meta(max_length=bounds.MAX_TOOLS)
    shape, convert = _value_reader(field)
    if is_repeated(field):
        return Annotated[list[shape], bounded] | None, convert and partial(_items, convert)  # type: ignore[valid-type]
    return shape | None, convert


def _value_reader(field: Field) -> tuple[Any, _Convert | None]:
    if field.message_type:
        return _reader(field.message_type)
    if field.enum_type:
        return str | int, partial(_enum_number, field)
    if field.type in _SCALARS:
        return _SCALARS[field.type], None
    return str | int, int


def _json_text(null: str, value: msgspec.Raw) -> str:
    """The value as it was written, so that no number is rounded."""
    text = str(value, "utf-8")
    if text[0] == '"':
        return _read_string(text)
    return null if text == "null" else text


def _enum_number(field: Field, value: str | int) -> int:
    known = field.enum_type.values_by_name
    if isinstance(value, int):
        return value
    if value not in known:
        raise ValueError(f"`{field.json_name}` must be one of {', '.join(list(known)[1:])}")
    return int(known[value].number)


@cache
def _writer(message: MessageType) -> _Convert:
    """Spells out what is false or empty, and leaves out only a field that can be unset."""
    if is_well_known(message):
        return json_format.MessageToDict
    steps = [(f.name, f.json_name, f.has_presence, _field_writer(f)) for f in message.fields]

    def document_of(parsed: Any) -> dict[str, Any]:
        document = {}
        for name, key, optional, convert in steps:
            if not optional or parsed.HasField(name):
                value = getattr(parsed, name)
                document[key] = value if convert is None else convert(value)
        return document

    return document_of


def _field_writer(field: Field) -> _Convert | None:
    convert: _Convert | None = str if is_long(field) else None
    if field.message_type:
        convert = _writer(field.message_type)
    elif field.enum_type:
        convert = {value.number: value.name for value in field.enum_type.values}.__getitem__
    if is_repeated(field):
        return partial(_items, convert) if convert else lambda items: items[:]
    return convert


def _items(convert: _Convert, items: Any) -> list[Any]:
    return [convert(item) for item in items]
