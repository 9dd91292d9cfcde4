from collections.abc import Iterable
from typing import Generic, TypeVar

from toollatch.core.answers import HistoryPage, Recorded, Verdict
from toollatch.core.arguments.call import Call, JsonObject
from toollatch.core.compiled.listing import Listing
from toollatch.core.kinds import Outcome

_Answer_co = TypeVar("_Answer_co", covariant=True)

def toolset_name(name: str) -> str: ...
def check_calls(calls: tuple[Call, ...]) -> int: ...

class Request(Generic[_Answer_co]):
    toolset: str
    conversation: str
    context: str

class Query(Request[Listing]):
    explain: bool
    def __init__(
        self, toolset: str, conversation: str, explain: bool = False, context: JsonObject = None
    ) -> None: ...

class Admit(Request[list[Verdict]]):
    calls: tuple[Call, ...]
    request_id: str
    dry_run: bool
    def __init__(
        self,
        toolset: str,
        conversation: str,
        calls: Iterable[Call],
        request_id: str = "",
        dry_run: bool = False,
        context: JsonObject = None,
    ) -> None: ...

class Record(Request[Recorded]):
    subject: str | Call
    outcome: Outcome
    request_id: str
    result: str | None
    arguments: str
    validated: str
    tool_error: bool
    def __init__(
        self,
        toolset: str,
        conversation: str,
        subject: str | Call,
        outcome: Outcome | int,
        request_id: str = "",
        context: JsonObject = None,
        result: object = ...,  # `msgspec.UNSET` for none
        arguments: JsonObject = None,
        validated: JsonObject = None,
        tool_error: bool = False,
    ) -> None: ...

class Reset(Request[None]):
    tools: tuple[str, ...]
    all: bool
    by: str
    note: str
    def __init__(
        self,
        toolset: str,
        conversation: str,
        tools: Iterable[str] = (),
        all: bool = False,
        by: str = "",
        note: str = "",
    ) -> None: ...

class Delete(Request[None]):
    def __init__(self, toolset: str, conversation: str) -> None: ...

class History(Request[HistoryPage]):
    page_size: int
    page_token: str
    def __init__(
        self, toolset: str, conversation: str, page_size: int = 0, page_token: str = ""
    ) -> None: ...
