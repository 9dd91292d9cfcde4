from typing import TypeVar

from google.protobuf.message import Message

MAX_VALUES: int

_Message = TypeVar("_Message", bound=Message)

def parsed(kind: type[_Message], message: bytes) -> _Message: ...
