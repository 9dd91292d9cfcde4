from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final, Generic, Self, TypeAlias, TypeVar, final, overload

from toollatch.core.answers import HistoryPage, Recorded, Verdict
from toollatch.core.history.notes import Amount, Freed
from toollatch.core.kinds import Outcome
from toollatch.core.operations.record import RecordPage
from toollatch.core.operations.usage import Freeing, Use
from toollatch.rules import Counts, Limit, Rules
from toollatch.values._values import Expression

_JsonObject: TypeAlias = str | Mapping[str, Any] | None

@final
class Call:
    tool: str
    arguments: str
    approved: bool
    validated: str
    approver: str
    approval: str
    schema: str
    sends_key: bool
    trace: str
    def __new__(
        cls,
        tool: str,
        arguments: _JsonObject = None,
        approved: bool = False,
        validated: _JsonObject = None,
        approver: str = "",
        approval: str = "",
        schema: _JsonObject = None,
        sends_key: bool = False,
        trace: str = "",
    ) -> Self: ...

@final
class CompiledLimit:
    window: int
    counts: Counts
    written: Limit
    owner: str
    rule: str
    fixed_max: Amount | None
    sum: Expression | None
    per: tuple[Expression, ...]
    shared: bool
    id: str
    seed: int
    inherits_runs: bool
    stopped: Callable[[], Exception] | None
    def __init__(self, owner: str, written: Limit, names: Any) -> None: ...

def amount_of(value: object) -> Amount: ...
def count_ids_of(limit: CompiledLimit, values: list[object]) -> list[str]: ...
def times_of(facts: bytes) -> tuple[int, int]: ...

class Listing:
    def __init__(
        self,
        available: Iterable[str],
        hidden: Iterable[Verdict] = (),
        unfinished: Iterable[str] = (),
        revision: str = "",
        unlisted_allowed: bool = False,
        withheld: Iterable[str] = (),
        user_event: str = "",
    ) -> None: ...
    available: Final[tuple[str, ...]]
    hidden: Final[tuple[Verdict, ...]]
    unfinished: Final[tuple[str, ...]]
    revision: Final[str]
    unlisted_allowed: Final[bool]
    withheld: Final[tuple[str, ...]]
    user_event: Final[str]
    def __contains__(self, tool: str, /) -> bool: ...

@final
class SharedCount:
    frees: tuple[tuple[int, Freed], ...]
    id: str
    linked: frozenset[str]
    def use(self, limit: CompiledLimit) -> Amount: ...
    def use_within(self, window: int, counts: Counts) -> Amount: ...
    def succeeded(self) -> Amount: ...
    def free(self, note: Freed) -> None: ...
    def erase(self) -> None: ...

_Answer_co = TypeVar("_Answer_co", covariant=True)

def toolset_name(name: str) -> str: ...
def checked_text(text: str, what: str, most: int) -> str: ...
def check_batch(requests: list[Any]) -> int: ...

class Request(Generic[_Answer_co]):
    toolset: str
    conversation: str
    context: str

@final
class Query(Request[Listing]):
    explain: bool
    def __new__(
        cls, toolset: str, conversation: str, explain: bool = False, context: _JsonObject = None
    ) -> Self: ...

@final
class Admit(Request[list[Verdict]]):
    calls: tuple[Call, ...]
    request_id: str
    dry_run: bool
    def __new__(
        cls,
        toolset: str,
        conversation: str,
        calls: Iterable[Call],
        request_id: str = "",
        dry_run: bool = False,
        context: _JsonObject = None,
    ) -> Self: ...

@final
class Record(Request[Recorded]):
    subject: str | Call
    outcome: Outcome
    request_id: str
    result: str | None
    arguments: str
    validated: str
    tool_error: bool
    def __new__(
        cls,
        toolset: str,
        conversation: str,
        subject: str | Call,
        outcome: Outcome | int,
        request_id: str = "",
        context: _JsonObject = None,
        result: object = ...,  # `msgspec.UNSET` for none
        arguments: _JsonObject = None,
        validated: _JsonObject = None,
        tool_error: bool = False,
    ) -> Self: ...

@final
class Reset(Request[None]):
    def __new__(
        cls,
        toolset: str,
        conversation: str,
        tools: Iterable[str] = (),
        all: bool = False,
        by: str = "",
        note: str = "",
    ) -> Self: ...

@final
class Delete(Request[None]):
    def __new__(cls, toolset: str, conversation: str) -> Self: ...

@final
class History(Request[HistoryPage]):
    def __new__(
        cls, toolset: str, conversation: str, page_size: int = 0, page_token: str = ""
    ) -> Self: ...

@final
class ReadForFork(Request[Request[None]]):
    def __new__(cls, toolset: str, conversation: str, new_conversation: str) -> Self: ...

@final
class Inspect(Request[RecordPage]):
    def __new__(
        cls,
        toolset: str,
        conversation: str,
        start: int = 0,
        limit: int = 1000,
        doubtful_only: bool = False,
        policy: Policy | None = None,
    ) -> Self: ...

@final
class Settle(Request[Recorded]):
    def __new__(
        cls,
        toolset: str,
        conversation: str,
        run: str,
        outcome: Outcome | int,
        by: str = "",
        note: str = "",
        result: object = ...,
        arguments: _JsonObject = None,
        context: _JsonObject = None,
    ) -> Self: ...

@final
class Decide(Request[None]):
    def __new__(
        cls, toolset: str, conversation: str, approval: str, approved: bool, by: str, note: str
    ) -> Self: ...

@final
class ExpireLeases(Request[tuple[int, list[int]]]):
    def __new__(cls, toolset: str, conversation: str) -> Self: ...

@final
class Usage(Request[Use]):
    def __new__(
        cls,
        toolset: str,
        conversation: str,
        limit: CompiledLimit,
        ids: list[str],
        freeing: Freeing | None = None,
    ) -> Self: ...

_Tool = TypeVar("_Tool")

@overload
def visible(tools: Mapping[str, _Tool], listing: Listing) -> dict[str, _Tool]: ...  # type: ignore[overload-overlap]
@overload
def visible(tools: Iterable[_Tool], listing: Listing) -> list[_Tool]: ...

@final
class WithCounts(Request[list[_Answer_co]]):
    def __new__(
        cls,
        toolset: str,
        ids: Iterable[str],
        action: Callable[[SharedCount], _Answer_co],
        replaces_damage: bool = False,
        limit: CompiledLimit | None = None,
    ) -> Self: ...

@final
class Policy:
    rules: Rules
    revision: str
    limits: list[CompiledLimit]
    limits_by_id: dict[str, CompiledLimit]
    reads_values: bool
    shares_counts: bool
    def __new__(
        cls,
        rules: Rules,
        revision: str | None = None,
        paused: Iterable[str] = (),
    ) -> Self: ...

def microseconds(seconds: float) -> int: ...
