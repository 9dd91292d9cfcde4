"""What the protobuf descriptors say of methods and fields, in every supported protobuf.

The methods that HTTP serves have no field that is a map, a fraction or bytes.
"""

from typing import Any, Final, TypeAlias

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FieldDescriptor

# Each implementation of protobuf has classes of its own for these.
Method: TypeAlias = Any
MessageType: TypeAlias = Any
Field: TypeAlias = Any

# By the Connect protocol's name for an error, which is gRPC's in lower case.
HTTP_STATUSES: Final = {
    **dict.fromkeys(("invalid_argument", "failed_precondition"), 400),
    "unauthenticated": 401,
    "permission_denied": 403,
    "not_found": 404,
    "resource_exhausted": 429,
    **dict.fromkeys(("unknown", "internal", "data_loss"), 500),
    "unimplemented": 501,
    "unavailable": 503,
    "deadline_exceeded": 504,
}

_JSON_TEXT: Final = {"arguments", "validated", "schema", "context", "result"}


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
