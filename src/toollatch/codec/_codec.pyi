from collections.abc import Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from toollatch.core._core import Admit, Query, Record, Request

def encode_request(request: Request[Any]) -> bytes: ...
def encode_batch(requests: Sequence[Query | Admit | Record]) -> bytes: ...
def decode_answer(request: Request[Any], reply: bytes) -> Any: ...
def decode_results(requests: list[Query | Admit | Record], reply: bytes) -> list[Any]: ...

MAX_VALUES: int

_Message = TypeVar("_Message", bound=Message)

def parsed(kind: type[_Message], message: bytes) -> _Message: ...
