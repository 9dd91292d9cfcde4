from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from toollatch.v1 import latch_pb2 as _latch_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Selection(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SELECTION_UNSPECIFIED: _ClassVar[Selection]
    SELECTION_RUNS: _ClassVar[Selection]
    SELECTION_BROKEN_RULES: _ClassVar[Selection]
SELECTION_UNSPECIFIED: Selection
SELECTION_RUNS: Selection
SELECTION_BROKEN_RULES: Selection

class ListToolsetsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListToolsetsResponse(_message.Message):
    __slots__ = ("toolsets",)
    TOOLSETS_FIELD_NUMBER: _ClassVar[int]
    toolsets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, toolsets: _Optional[_Iterable[str]] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("toolset",)
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    def __init__(self, toolset: _Optional[str] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("tools", "relations", "limits", "unlisted", "mode", "lease", "revision", "reads_context", "shared", "summary")
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    RELATIONS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    UNLISTED_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    READS_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[ExplainedTool]
    relations: _containers.RepeatedCompositeFieldContainer[Relation]
    limits: _containers.RepeatedCompositeFieldContainer[NamedLimit]
    unlisted: _latch_pb2.Unlisted
    mode: _latch_pb2.Mode
    lease: _duration_pb2.Duration
    revision: str
    reads_context: bool
    shared: _containers.RepeatedScalarFieldContainer[str]
    summary: str
    def __init__(self, tools: _Optional[_Iterable[_Union[ExplainedTool, _Mapping]]] = ..., relations: _Optional[_Iterable[_Union[Relation, _Mapping]]] = ..., limits: _Optional[_Iterable[_Union[NamedLimit, _Mapping]]] = ..., unlisted: _Optional[_Union[_latch_pb2.Unlisted, str]] = ..., mode: _Optional[_Union[_latch_pb2.Mode, str]] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., revision: _Optional[str] = ..., reads_context: bool = ..., shared: _Optional[_Iterable[str]] = ..., summary: _Optional[str] = ...) -> None: ...

class ExplainedTool(_message.Message):
    __slots__ = ("name", "rules", "event", "group", "groups", "parameters")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    rules: _containers.RepeatedScalarFieldContainer[str]
    event: bool
    group: bool
    groups: _containers.RepeatedScalarFieldContainer[str]
    parameters: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., rules: _Optional[_Iterable[str]] = ..., event: bool = ..., group: bool = ..., groups: _Optional[_Iterable[str]] = ..., parameters: _Optional[_Iterable[str]] = ...) -> None: ...

class Relation(_message.Message):
    __slots__ = ("source", "target", "key", "words")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    key: str
    words: str
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., key: _Optional[str] = ..., words: _Optional[str] = ...) -> None: ...

class NamedLimit(_message.Message):
    __slots__ = ("name", "limit", "words")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    limit: _latch_pb2.Limit
    words: str
    def __init__(self, name: _Optional[str] = ..., limit: _Optional[_Union[_latch_pb2.Limit, _Mapping]] = ..., words: _Optional[str] = ...) -> None: ...

class SummarizeRequest(_message.Message):
    __slots__ = ("toolset",)
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    def __init__(self, toolset: _Optional[str] = ...) -> None: ...

class SummarizeResponse(_message.Message):
    __slots__ = ("conversations", "complete", "runs", "refusals", "violations", "rules", "budgets")
    CONVERSATIONS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    BUDGETS_FIELD_NUMBER: _ClassVar[int]
    conversations: int
    complete: bool
    runs: int
    refusals: int
    violations: int
    rules: _containers.RepeatedCompositeFieldContainer[RuleTally]
    budgets: _containers.RepeatedCompositeFieldContainer[CountUse]
    def __init__(self, conversations: _Optional[int] = ..., complete: bool = ..., runs: _Optional[int] = ..., refusals: _Optional[int] = ..., violations: _Optional[int] = ..., rules: _Optional[_Iterable[_Union[RuleTally, _Mapping]]] = ..., budgets: _Optional[_Iterable[_Union[CountUse, _Mapping]]] = ...) -> None: ...

class RuleTally(_message.Message):
    __slots__ = ("rule", "reason", "refusals", "violations", "message")
    RULE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    rule: str
    reason: _latch_pb2.Reason
    refusals: int
    violations: int
    message: str
    def __init__(self, rule: _Optional[str] = ..., reason: _Optional[_Union[_latch_pb2.Reason, str]] = ..., refusals: _Optional[int] = ..., violations: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class ListConversationsRequest(_message.Message):
    __slots__ = ("toolset", "prefix", "page_size", "page_token")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    prefix: str
    page_size: int
    page_token: str
    def __init__(self, toolset: _Optional[str] = ..., prefix: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListConversationsResponse(_message.Message):
    __slots__ = ("conversations", "next_page_token")
    CONVERSATIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    conversations: _containers.RepeatedCompositeFieldContainer[ConversationSummary]
    next_page_token: str
    def __init__(self, conversations: _Optional[_Iterable[_Union[ConversationSummary, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ConversationSummary(_message.Message):
    __slots__ = ("id", "changed", "runs", "doubtful", "refusals", "deleted", "damage")
    ID_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    DOUBTFUL_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    id: str
    changed: _timestamp_pb2.Timestamp
    runs: int
    doubtful: int
    refusals: int
    deleted: bool
    damage: str
    def __init__(self, id: _Optional[str] = ..., changed: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., runs: _Optional[int] = ..., doubtful: _Optional[int] = ..., refusals: _Optional[int] = ..., deleted: bool = ..., damage: _Optional[str] = ...) -> None: ...

class EntryFilter(_message.Message):
    __slots__ = ("conversation", "selection", "outcome", "pending", "tool", "rule", "shown", "since", "until", "reason", "key")
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    conversation: str
    selection: Selection
    outcome: _latch_pb2.Outcome
    pending: bool
    tool: str
    rule: str
    shown: _containers.RepeatedScalarFieldContainer[str]
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    reason: _latch_pb2.Reason
    key: str
    def __init__(self, conversation: _Optional[str] = ..., selection: _Optional[_Union[Selection, str]] = ..., outcome: _Optional[_Union[_latch_pb2.Outcome, str]] = ..., pending: bool = ..., tool: _Optional[str] = ..., rule: _Optional[str] = ..., shown: _Optional[_Iterable[str]] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., reason: _Optional[_Union[_latch_pb2.Reason, str]] = ..., key: _Optional[str] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("toolset", "filter", "page_size", "page_token")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    filter: EntryFilter
    page_size: int
    page_token: str
    def __init__(self, toolset: _Optional[str] = ..., filter: _Optional[_Union[EntryFilter, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("entries", "next_page_token", "damaged")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    next_page_token: str
    damaged: _containers.RepeatedCompositeFieldContainer[Damage]
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., damaged: _Optional[_Iterable[_Union[Damage, _Mapping]]] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ("toolset", "filter", "page_size", "page_token")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    filter: EntryFilter
    page_size: int
    page_token: str
    def __init__(self, toolset: _Optional[str] = ..., filter: _Optional[_Union[EntryFilter, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ExportResponse(_message.Message):
    __slots__ = ("entries", "next_page_token", "damaged")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    next_page_token: str
    damaged: _containers.RepeatedCompositeFieldContainer[Damage]
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., damaged: _Optional[_Iterable[_Union[Damage, _Mapping]]] = ...) -> None: ...

class Damage(_message.Message):
    __slots__ = ("id", "message")
    ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    id: str
    message: str
    def __init__(self, id: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("conversation", "time", "run", "refusal", "reset", "free", "fork", "delete", "decision")
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    FREE_FIELD_NUMBER: _ClassVar[int]
    FORK_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    conversation: str
    time: _timestamp_pb2.Timestamp
    run: RunEntry
    refusal: RefusalEntry
    reset: ResetEntry
    free: FreeEntry
    fork: ForkEntry
    delete: DeleteEntry
    decision: DecisionEntry
    def __init__(self, conversation: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., run: _Optional[_Union[RunEntry, _Mapping]] = ..., refusal: _Optional[_Union[RefusalEntry, _Mapping]] = ..., reset: _Optional[_Union[ResetEntry, _Mapping]] = ..., free: _Optional[_Union[FreeEntry, _Mapping]] = ..., fork: _Optional[_Union[ForkEntry, _Mapping]] = ..., delete: _Optional[_Union[DeleteEntry, _Mapping]] = ..., decision: _Optional[_Union[DecisionEntry, _Mapping]] = ...) -> None: ...

class RunEntry(_message.Message):
    __slots__ = ("id", "tool", "outcome", "ended", "revision", "approved", "approver", "shown", "groups", "admitted", "copied", "reset", "violation", "resolution", "doubtful", "unknown_groups", "conflict", "approval", "reset_groups", "needs_report", "key", "tries", "trace")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    APPROVER_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    ADMITTED_FIELD_NUMBER: _ClassVar[int]
    COPIED_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    VIOLATION_FIELD_NUMBER: _ClassVar[int]
    RESOLUTION_FIELD_NUMBER: _ClassVar[int]
    DOUBTFUL_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_GROUPS_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    RESET_GROUPS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_REPORT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TRIES_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    id: str
    tool: str
    outcome: _latch_pb2.Outcome
    ended: _timestamp_pb2.Timestamp
    revision: str
    approved: bool
    approver: str
    shown: _containers.RepeatedCompositeFieldContainer[ShownArgument]
    groups: _containers.RepeatedScalarFieldContainer[str]
    admitted: bool
    copied: bool
    reset: bool
    violation: RefusalEntry
    resolution: Resolution
    doubtful: bool
    unknown_groups: _containers.RepeatedScalarFieldContainer[str]
    conflict: _timestamp_pb2.Timestamp
    approval: str
    reset_groups: _containers.RepeatedScalarFieldContainer[str]
    needs_report: _containers.RepeatedScalarFieldContainer[str]
    key: str
    tries: int
    trace: str
    def __init__(self, id: _Optional[str] = ..., tool: _Optional[str] = ..., outcome: _Optional[_Union[_latch_pb2.Outcome, str]] = ..., ended: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., revision: _Optional[str] = ..., approved: bool = ..., approver: _Optional[str] = ..., shown: _Optional[_Iterable[_Union[ShownArgument, _Mapping]]] = ..., groups: _Optional[_Iterable[str]] = ..., admitted: bool = ..., copied: bool = ..., reset: bool = ..., violation: _Optional[_Union[RefusalEntry, _Mapping]] = ..., resolution: _Optional[_Union[Resolution, _Mapping]] = ..., doubtful: bool = ..., unknown_groups: _Optional[_Iterable[str]] = ..., conflict: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., approval: _Optional[str] = ..., reset_groups: _Optional[_Iterable[str]] = ..., needs_report: _Optional[_Iterable[str]] = ..., key: _Optional[str] = ..., tries: _Optional[int] = ..., trace: _Optional[str] = ...) -> None: ...

class Resolution(_message.Message):
    __slots__ = ("time", "settled", "by", "note")
    TIME_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    settled: bool
    by: str
    note: str
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., settled: bool = ..., by: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class ShownArgument(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...

class RefusalEntry(_message.Message):
    __slots__ = ("tool", "reason", "rule", "message", "cause", "shown", "approval", "approver", "unrecorded", "groups", "excess")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    APPROVER_FIELD_NUMBER: _ClassVar[int]
    UNRECORDED_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    EXCESS_FIELD_NUMBER: _ClassVar[int]
    tool: str
    reason: _latch_pb2.Reason
    rule: str
    message: str
    cause: str
    shown: _containers.RepeatedCompositeFieldContainer[ShownArgument]
    approval: str
    approver: str
    unrecorded: int
    groups: _containers.RepeatedScalarFieldContainer[str]
    excess: Excess
    def __init__(self, tool: _Optional[str] = ..., reason: _Optional[_Union[_latch_pb2.Reason, str]] = ..., rule: _Optional[str] = ..., message: _Optional[str] = ..., cause: _Optional[str] = ..., shown: _Optional[_Iterable[_Union[ShownArgument, _Mapping]]] = ..., approval: _Optional[str] = ..., approver: _Optional[str] = ..., unrecorded: _Optional[int] = ..., groups: _Optional[_Iterable[str]] = ..., excess: _Optional[_Union[Excess, _Mapping]] = ...) -> None: ...

class Excess(_message.Message):
    __slots__ = ("count", "used", "amount", "max")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    USED_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    count: str
    used: str
    amount: str
    max: str
    def __init__(self, count: _Optional[str] = ..., used: _Optional[str] = ..., amount: _Optional[str] = ..., max: _Optional[str] = ...) -> None: ...

class ResetEntry(_message.Message):
    __slots__ = ("tools", "by", "note")
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedScalarFieldContainer[str]
    by: str
    note: str
    def __init__(self, tools: _Optional[_Iterable[str]] = ..., by: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class FreeEntry(_message.Message):
    __slots__ = ("limit", "count", "amount", "by", "note", "adjusted")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    ADJUSTED_FIELD_NUMBER: _ClassVar[int]
    limit: str
    count: str
    amount: str
    by: str
    note: str
    adjusted: bool
    def __init__(self, limit: _Optional[str] = ..., count: _Optional[str] = ..., amount: _Optional[str] = ..., by: _Optional[str] = ..., note: _Optional[str] = ..., adjusted: bool = ...) -> None: ...

class DecisionEntry(_message.Message):
    __slots__ = ("approval", "tool", "approved", "by", "note", "shown")
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    approval: str
    tool: str
    approved: bool
    by: str
    note: str
    shown: _containers.RepeatedCompositeFieldContainer[ShownArgument]
    def __init__(self, approval: _Optional[str] = ..., tool: _Optional[str] = ..., approved: bool = ..., by: _Optional[str] = ..., note: _Optional[str] = ..., shown: _Optional[_Iterable[_Union[ShownArgument, _Mapping]]] = ...) -> None: ...

class ForkEntry(_message.Message):
    __slots__ = ("parent",)
    PARENT_FIELD_NUMBER: _ClassVar[int]
    parent: str
    def __init__(self, parent: _Optional[str] = ...) -> None: ...

class DeleteEntry(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SettleRequest(_message.Message):
    __slots__ = ("toolset", "conversation", "run", "outcome", "by", "note", "result", "arguments", "context")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    conversation: str
    run: str
    outcome: _latch_pb2.Outcome
    by: str
    note: str
    result: str
    arguments: str
    context: str
    def __init__(self, toolset: _Optional[str] = ..., conversation: _Optional[str] = ..., run: _Optional[str] = ..., outcome: _Optional[_Union[_latch_pb2.Outcome, str]] = ..., by: _Optional[str] = ..., note: _Optional[str] = ..., result: _Optional[str] = ..., arguments: _Optional[str] = ..., context: _Optional[str] = ...) -> None: ...

class SettleResponse(_message.Message):
    __slots__ = ("warnings",)
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class CountKey(_message.Message):
    __slots__ = ("limit", "per", "id", "conversation")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PER_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    limit: str
    per: _containers.RepeatedScalarFieldContainer[str]
    id: str
    conversation: str
    def __init__(self, limit: _Optional[str] = ..., per: _Optional[_Iterable[str]] = ..., id: _Optional[str] = ..., conversation: _Optional[str] = ...) -> None: ...

class UsageRequest(_message.Message):
    __slots__ = ("toolset", "count", "page_size", "page_token", "with_freed")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    WITH_FREED_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    count: CountKey
    page_size: int
    page_token: str
    with_freed: bool
    def __init__(self, toolset: _Optional[str] = ..., count: _Optional[_Union[CountKey, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., with_freed: bool = ...) -> None: ...

class UsageResponse(_message.Message):
    __slots__ = ("counts", "next_page_token")
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    counts: _containers.RepeatedCompositeFieldContainer[CountUse]
    next_page_token: str
    def __init__(self, counts: _Optional[_Iterable[_Union[CountUse, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CountUse(_message.Message):
    __slots__ = ("limit", "id", "used", "max", "example", "damage", "known_max", "last_free")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    USED_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_FIELD_NUMBER: _ClassVar[int]
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    KNOWN_MAX_FIELD_NUMBER: _ClassVar[int]
    LAST_FREE_FIELD_NUMBER: _ClassVar[int]
    limit: str
    id: str
    used: str
    max: str
    example: Entry
    damage: str
    known_max: str
    last_free: Entry
    def __init__(self, limit: _Optional[str] = ..., id: _Optional[str] = ..., used: _Optional[str] = ..., max: _Optional[str] = ..., example: _Optional[_Union[Entry, _Mapping]] = ..., damage: _Optional[str] = ..., known_max: _Optional[str] = ..., last_free: _Optional[_Union[Entry, _Mapping]] = ...) -> None: ...

class FreeRequest(_message.Message):
    __slots__ = ("toolset", "count", "by", "note", "seen", "not_freed_since", "adjust")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    NOT_FREED_SINCE_FIELD_NUMBER: _ClassVar[int]
    ADJUST_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    count: CountKey
    by: str
    note: str
    seen: str
    not_freed_since: _timestamp_pb2.Timestamp
    adjust: str
    def __init__(self, toolset: _Optional[str] = ..., count: _Optional[_Union[CountKey, _Mapping]] = ..., by: _Optional[str] = ..., note: _Optional[str] = ..., seen: _Optional[str] = ..., not_freed_since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., adjust: _Optional[str] = ...) -> None: ...

class FreeResponse(_message.Message):
    __slots__ = ("freed",)
    FREED_FIELD_NUMBER: _ClassVar[int]
    freed: CountUse
    def __init__(self, freed: _Optional[_Union[CountUse, _Mapping]] = ...) -> None: ...

class ListApprovalsRequest(_message.Message):
    __slots__ = ("toolset", "page_token")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    page_token: str
    def __init__(self, toolset: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListApprovalsResponse(_message.Message):
    __slots__ = ("approvals", "next_page_token")
    APPROVALS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    approvals: _containers.RepeatedCompositeFieldContainer[Approval]
    next_page_token: str
    def __init__(self, approvals: _Optional[_Iterable[_Union[Approval, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Approval(_message.Message):
    __slots__ = ("id", "conversation", "tool", "rule", "arguments", "shown", "made", "lapses")
    ID_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    MADE_FIELD_NUMBER: _ClassVar[int]
    LAPSES_FIELD_NUMBER: _ClassVar[int]
    id: str
    conversation: str
    tool: str
    rule: str
    arguments: _containers.RepeatedCompositeFieldContainer[ShownArgument]
    shown: _containers.RepeatedCompositeFieldContainer[ShownArgument]
    made: _timestamp_pb2.Timestamp
    lapses: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., conversation: _Optional[str] = ..., tool: _Optional[str] = ..., rule: _Optional[str] = ..., arguments: _Optional[_Iterable[_Union[ShownArgument, _Mapping]]] = ..., shown: _Optional[_Iterable[_Union[ShownArgument, _Mapping]]] = ..., made: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., lapses: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class DecideRequest(_message.Message):
    __slots__ = ("toolset", "approval", "approved", "by", "note")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    approval: str
    approved: bool
    by: str
    note: str
    def __init__(self, toolset: _Optional[str] = ..., approval: _Optional[str] = ..., approved: bool = ..., by: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class DecideResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PauseRequest(_message.Message):
    __slots__ = ("toolset", "name", "by", "note")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    name: str
    by: str
    note: str
    def __init__(self, toolset: _Optional[str] = ..., name: _Optional[str] = ..., by: _Optional[str] = ..., note: _Optional[str] = ...) -> None: ...

class PauseResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ("toolset", "name", "by")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    name: str
    by: str
    def __init__(self, toolset: _Optional[str] = ..., name: _Optional[str] = ..., by: _Optional[str] = ...) -> None: ...

class ResumeResponse(_message.Message):
    __slots__ = ("paused",)
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    paused: _containers.RepeatedCompositeFieldContainer[_latch_pb2.Pause]
    def __init__(self, paused: _Optional[_Iterable[_Union[_latch_pb2.Pause, _Mapping]]] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("toolset", "receiver", "done", "forget")
    TOOLSET_FIELD_NUMBER: _ClassVar[int]
    RECEIVER_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELD_NUMBER: _ClassVar[int]
    toolset: str
    receiver: str
    done: _containers.RepeatedScalarFieldContainer[str]
    forget: bool
    def __init__(self, toolset: _Optional[str] = ..., receiver: _Optional[str] = ..., done: _Optional[_Iterable[str]] = ..., forget: bool = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, events: _Optional[_Iterable[str]] = ...) -> None: ...
